import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.textlite.Model;

/** What a call costs from Java beyond the same one from C. The argument is the program call_cost. */
final class CallCost {
  private static final String TEXT = "Bonjour tout le monde";
  private static final int CALLS = 5000;
  private static final int ROUNDS = 21;

  private CallCost() {}

  /** The two take turns, so that a change in the machine's load meets both. */
  public static void main(String[] arguments) throws IOException {
    double[] fromC = new double[ROUNDS];
    double[] fromJava = new double[ROUNDS];
    try (Model model = Model.loadLangid()) {
      for (int round = 0; round < ROUNDS; round++) {
        time(model); // for the JIT
      }
      for (int round = 0; round < ROUNDS; round++) {
        Process c = new ProcessBuilder(arguments[0], TEXT, String.valueOf(CALLS)).start();
        byte[] output = c.getInputStream().readAllBytes();
        fromC[round] = Double.parseDouble(new String(output, StandardCharsets.UTF_8));
        fromJava[round] = time(model);
      }
    }
    double c = medianMicroseconds(fromC);
    double java = medianMicroseconds(fromJava);
    System.out.printf("C %.2f us, Java %.2f us, %.2f us more%n", c, java, java - c);
  }

  private static double time(Model model) {
    ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    long start = clock.getCurrentThreadCpuTime();
    for (int call = 0; call < CALLS; call++) {
      if (!model.identifyLanguage(TEXT).get(0).label().equals("fr")) {
        throw new AssertionError();
      }
    }
    return (double) (clock.getCurrentThreadCpuTime() - start) / CALLS;
  }

  private static double medianMicroseconds(double[] nanoseconds) {
    Arrays.sort(nanoseconds);
    return nanoseconds[ROUNDS / 2] / 1000;
  }
}
