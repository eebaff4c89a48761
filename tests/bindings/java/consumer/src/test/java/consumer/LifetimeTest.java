package consumer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.textlite.Labels;
import org.textlite.Model;
import org.textlite.TextliteException.WrongTask;

/** Threads, closing and memory. */
class LifetimeTest {
  private static final int THREADS = 8;
  private final ExecutorService pool = Executors.newFixedThreadPool(THREADS);

  @AfterEach
  void stop() {
    pool.shutdownNow();
  }

  private void onEachThread(Callable<Object> work) throws Exception {
    for (Future<Object> future : pool.invokeAll(Collections.nCopies(THREADS, work))) {
      future.get();
    }
  }

  private static long residentKilobytes() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*RssAnon:\\s*(\\d+).*", "$1"));
  }

  private static boolean isMapped(Path file) throws IOException {
    return Files.readString(Path.of("/proc/self/maps")).contains(file.toString());
  }

  @Test
  void eightThreadsMake100000CallsInFlatMemory() throws Exception {
    try (Model model = Records.load("ngrams_8_bits")) {
      String text = Records.read("ngrams_8_bits").at("/examples/0/text").asText();
      Labels expected = model.classify(text);
      Callable<Object> work = () -> {
        for (int call = 0; call < 100_000 / THREADS; call++) {
          assertEquals(expected, model.classify(text));
          if (call % 10 == 0) {
            assertThrows(WrongTask.class, () -> model.tag(text));
          }
        }
        return null;
      };
      onEachThread(work);
      long before = residentKilobytes();
      onEachThread(work);
      long growth = residentKilobytes() - before;
      System.out.println("100,000 calls added " + growth + " kB");
      assertTrue(growth < 1024, growth + " kB"); // the smallest leak on each call would be 3,200
    }
  }

  @Test
  void closingDuringCallsLetsThemFinishAndThenFrees(@TempDir Path folder) throws Exception {
    Path file = Files.write(folder.resolve("closed.tflite"), Records.largeClassifier());
    for (int round = 0; round < 50; round++) {
      Model model = Model.load(file);
      assertTrue(isMapped(file));
      Labels expected = model.classify("good");
      CountDownLatch busy = new CountDownLatch(40);
      onEachThread(() -> assertThrows(IllegalStateException.class, () -> {
        while (true) {
          assertEquals(expected, model.classify("good"));
          busy.countDown();
          if (busy.getCount() == 0) {
            model.close();
          }
        }
      }));
      assertFalse(isMapped(file));
      assertEquals("text-classification", model.task());
    }
  }

  @Test
  void forgottenModelsAreFreedByALaterLoad(@TempDir Path folder) throws Exception {
    Path file = Files.write(folder.resolve("forgotten.tflite"), Records.largeClassifier());
    Model.load(file);
    assertTrue(isMapped(file));
    for (int attempt = 0; attempt < 200 && isMapped(file); attempt++) {
      System.gc();
      Records.load("tagger").close();
    }
    assertFalse(isMapped(file));
  }
}
