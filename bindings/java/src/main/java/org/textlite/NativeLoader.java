package org.textlite;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;
import java.util.UUID;

/** Finds the native library: where a property says, in an Android app's package, or in the jar. */
final class NativeLoader {
  private static final String NAME = "textlite_jni";
  /** That of CMakeLists.txt. No test passes while they differ. */
  private static final String VERSION = "0.1.0";
  private static final String OWN_BUILD =
      "build the target " + NAME + " of textlite " + VERSION + " for it, and give -Dtextlite.library=FILE";
  private static final String FOLDER_PREFIX = "textlite-";
  private static final boolean IS_WINDOWS = File.separatorChar == '\\';

  private static boolean isLoaded;

  private NativeLoader() {}

  /** Not a static initializer: after a failure, each later try would be a bare NoClassDefFoundError. */
  static synchronized void load() {
    if (isLoaded) {
      return;
    }
    String given = System.getProperty("textlite.library");
    boolean isAndroid = "Dalvik".equals(System.getProperty("java.vm.name"));
    String cure = OWN_BUILD;
    try {
      if (given != null) {
        System.load(new File(given).getAbsolutePath());
      } else if (isAndroid) {
        cure = "put lib" + NAME + ".so of textlite " + VERSION + " in the app's jniLibs, for this ABI";
        System.loadLibrary(NAME);
      } else {
        cure = "give -Dtextlite.tmpdir=FOLDER, where files may be written and executed; or, if the system "
            + (IS_WINDOWS ? "is older than Windows 10, " : "lacks glibc 2.36 or later, ") + OWN_BUILD;
        loadFromJar();
      }
      String version = new Reply(Native.version()).text();
      if (!version.equals(VERSION)) {
        throw failure("it is of version " + version, cure);
      }
    } catch (IOException | UnsatisfiedLinkError | SecurityException error) {
      TextliteException failure = failure(String.valueOf(error.getMessage()), cure);
      failure.initCause(error);
      throw failure;
    }
    isLoaded = true;
  }

  private static void loadFromJar() throws IOException {
    String name = System.mapLibraryName(NAME);
    try (InputStream library = NativeLoader.class.getResourceAsStream("native/" + platform() + "/" + name)) {
      if (library == null) {
        throw failure("the jar holds none for this platform", OWN_BUILD);
      }
      File folder = makePrivateFolder();
      File file = new File(folder, name);
      if (IS_WINDOWS) {
        deleteEarlierCopies(folder.getParentFile(), name);
      }
      try {
        if (!file.createNewFile()) { // under a lax umask, another user may have been quicker than chmod
          throw new IOException(file + " was put there by someone else");
        }
        copy(library, file);
        System.load(file.getAbsolutePath());
      } finally {
        file.delete(); // a loaded library needs no name, except on Windows
        folder.delete();
      }
    }
  }

  /** A new name for each load, so that JVMs share nothing. Files.createTempDirectory needs API 26. */
  private static File makePrivateFolder() throws IOException {
    String parent = System.getProperty("textlite.tmpdir", System.getProperty("java.io.tmpdir"));
    File folder = new File(parent, FOLDER_PREFIX + UUID.randomUUID());
    if (!folder.mkdir()) {
      throw new IOException("cannot make a folder in " + parent);
    }
    if (IS_WINDOWS) { // where each user has a temporary folder, and a new folder in it is as private
      return folder;
    }
    if (!(folder.setWritable(false, false) && folder.setWritable(true, true)
        && folder.setExecutable(false, false) && folder.setExecutable(true, true))) {
      folder.delete();
      throw new IOException("cannot keep other users out of a folder in " + parent);
    }
    return folder;
  }

  /** Windows refuses to delete a loaded library, so each JVM tidies up after those that have ended. */
  private static void deleteEarlierCopies(File parent, String name) {
    long loadedBy = System.currentTimeMillis() - 60_000; // a younger copy may be about to be loaded
    File[] folders = parent.listFiles((place, entry) -> entry.matches(FOLDER_PREFIX + "[-0-9a-f]{36}"));
    for (File folder : folders == null ? new File[0] : folders) {
      if (folder.lastModified() < loadedBy && new File(folder, name).delete()) {
        folder.delete();
      }
    }
  }

  private static void copy(InputStream input, File file) throws IOException {
    try (OutputStream output = new FileOutputStream(file)) {
      byte[] block = new byte[1 << 16];
      for (int length = input.read(block); length >= 0; length = input.read(block)) {
        output.write(block, 0, length);
      }
    }
  }

  /** Such as linux-x86_64 or macos-arm64. */
  private static String platform() {
    String system = System.getProperty("os.name", "unknown").toLowerCase(Locale.ROOT);
    String processor = System.getProperty("os.arch", "unknown").toLowerCase(Locale.ROOT);
    return system.replace("mac os", "macos").split(" ")[0] + "-"
        + processor.replace("amd64", "x86_64").replace("aarch64", "arm64");
  }

  private static TextliteException failure(String cause, String cure) {
    return new TextliteException.NativeLibrary(
        "cannot load textlite's native library on " + platform() + ": " + cause + "; " + cure);
  }
}
