package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;

/** Answers each line of its input. usage: Main classify|tag PATH | DESCRIPTOR OFFSET LENGTH */
public final class Main {
  private static TextModel open(String[] args) {
    if (args.length == 2) return new TextModel(args[1]);
    return new TextModel(Integer.parseInt(args[1]), Long.parseLong(args[2]), Long.parseLong(args[3]));
  }

  public static void main(String[] args) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream out = new PrintStream(System.out, true, "UTF-8");
    try (TextModel model = open(args)) {
      for (String text; (text = in.readLine()) != null; ) {
        for (TextModel.Item item : args[0].equals("tag") ? model.tag(text) : model.classify(text)) {
          out.println(item.label + "\t" + item.score + "\t" + text.substring(item.start, item.end));
        }
      }
    } catch (TextModel.Failure failure) {
      out.println("error " + failure.code + ": " + failure.getMessage());
      System.exit(1);
    }
  }
}
