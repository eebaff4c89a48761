package org.textlite;

/** The base of textlite's exceptions. A model works as before after each. This class itself is for bugs. */
public class TextliteException extends RuntimeException {
  private static final long serialVersionUID = 1;

  TextliteException(String message) {
    super(message);
  }

  /** By the codes of textlite.h. */
  static TextliteException of(int code, String message) {
    switch (code) {
      case 1:
        return new BadInput(message);
      case 2:
        return new WrongTask(message);
      case 3:
        return new Damaged(message);
      case 4:
        return new Unsupported(message);
      case 5:
      case 7:
        return new TooLarge(message);
      case 6:
        return new Io(message);
      default:
        return new TextliteException(message);
    }
  }

  /** A text, an option, an image or a tensor is wrong. */
  public static final class BadInput extends TextliteException {
    private static final long serialVersionUID = 1;

    BadInput(String message) {
      super(message);
    }
  }

  /** The model does not do what the method asks. */
  public static final class WrongTask extends TextliteException {
    private static final long serialVersionUID = 1;

    WrongTask(String message) {
      super(message);
    }
  }

  /** The file is no model, or breaks its format. */
  public static final class Damaged extends TextliteException {
    private static final long serialVersionUID = 1;

    Damaged(String message) {
      super(message);
    }
  }

  /** The file is valid, but beyond this version. */
  public static final class Unsupported extends TextliteException {
    private static final long serialVersionUID = 1;

    Unsupported(String message) {
      super(message);
    }
  }

  /** Past a documented limit, or past the native memory that is to be had. */
  public static final class TooLarge extends TextliteException {
    private static final long serialVersionUID = 1;

    TooLarge(String message) {
      super(message);
    }
  }

  /** The file cannot be read. */
  public static final class Io extends TextliteException {
    private static final long serialVersionUID = 1;

    Io(String message) {
      super(message);
    }
  }

  /** The native library is missing, or does not suit this platform or this jar. */
  public static final class NativeLibrary extends TextliteException {
    private static final long serialVersionUID = 1;

    NativeLibrary(String message) {
      super(message);
    }
  }
}
