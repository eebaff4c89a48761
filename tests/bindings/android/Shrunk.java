import org.textlite.Model;

/** A program for R8 to shrink and rename, together with the library. */
public final class Shrunk {
  private Shrunk() {}

  /** Takes a classifier's path. */
  public static void main(String[] arguments) {
    try (Model classifier = Model.load(arguments[0]); Model languages = Model.loadLangid()) {
      System.out.println(classifier.tokenize("The film").get(2).token());
      System.out.println(languages.identifyLanguage("Bonjour tout le monde").get(0).label());
    }
  }
}
