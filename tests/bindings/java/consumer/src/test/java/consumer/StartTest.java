package consumer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.textlite.Model;

/** The manual's examples in JVMs of their own, which must each find the native library. */
class StartTest {
  private static Process start(String main, String... flags) throws IOException {
    List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java",
        "-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path")));
    Collections.addAll(command, flags);
    command.add(main);
    return new ProcessBuilder(command).redirectErrorStream(true).start();
  }

  private static String output(Process process, int status) throws Exception {
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(status, process.waitFor(), output);
    return output;
  }

  private static void failsWith(Process process, String... parts) throws Exception {
    String output = output(process, 1);
    assertTrue(output.contains("TextliteException$NativeLibrary"), output);
    for (String part : parts) {
      assertTrue(output.contains(part), output);
    }
  }

  @Test
  void jvmsStartAtOnceAndLeaveNothingBehind(@TempDir Path folder) throws Exception {
    List<Process> processes = new ArrayList<>();
    for (int count = 0; count < 4; count++) {
      processes.add(start("Example", "-Djava.io.tmpdir=" + folder));
    }
    for (Process process : processes) {
      String label = output(process, 0).trim();
      assertTrue(Records.strings(Records.read("classifier").get("labels")).contains(label), label);
    }
    assertArrayEquals(new String[0], folder.toFile().list());
  }

  @Test
  void theKotlinTourRuns() throws Exception {
    String output = output(start("TourKt"), 0);
    assertTrue(output.endsWith("\nfr\n") && !output.contains("WARNING"), output);
  }

  @Test
  void anotherPlatformIsNamed() throws Exception {
    failsWith(start("Example", "-Dos.arch=riscv64"), "linux-riscv64", "holds none", "-Dtextlite.library");
  }

  @Test
  void aWrongLibraryIsNamed() throws Exception {
    failsWith(start("Example", "-Dtextlite.library=absent.so"), "on linux-", "absent.so", "build the target");
    failsWith(start("Example", "-Dtextlite.library=sst2.tflite"), "on linux-", "build the target");
    String other = System.getProperty("java.home") + "/lib/libzip.so";
    failsWith(start("Example", "-Dtextlite.library=" + other), "on linux-", "build the target");
  }

  /** The JVM ignores this property on its command line. */
  static class AsOnAndroid {
    public static void main(String[] arguments) {
      System.setProperty("java.vm.name", "Dalvik");
      Model.loadLangid().close();
    }
  }

  @Test
  void androidAsksTheSystemForTheLibrary(@TempDir Path folder) throws Exception {
    String flag = "-Djava.library.path=" + folder;
    failsWith(start(AsOnAndroid.class.getName(), flag), "jniLibs");
    String platform = System.getProperty("os.arch").equals("amd64") ? "linux-x86_64" : "linux-arm64";
    try (var library = Model.class.getResourceAsStream("native/" + platform + "/libtextlite_jni.so")) {
      Files.copy(library, folder.resolve("libtextlite_jni.so"));
    }
    assertEquals("", output(start(AsOnAndroid.class.getName(), flag), 0));
  }

  @Test
  void anUnusableFolderIsNamed() throws Exception {
    failsWith(start("Example", "-Dtextlite.tmpdir=absent"), "a folder in absent", "-Dtextlite.tmpdir=FOLDER");
  }
}
