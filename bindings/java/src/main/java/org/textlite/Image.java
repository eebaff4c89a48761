package org.textlite;

import java.nio.ByteBuffer;
import java.util.Objects;

/** Pixels, row by row from the top and with no gaps. The model resizes them as it needs. */
public final class Image {
  /** A byte for each channel, in this order. Alpha is ignored. */
  public enum Format { RGB, RGBA, BGRA }

  final byte[] pixels;
  final int width;
  final int height;
  final Format format;

  private Image(byte[] pixels, int width, int height, Format format) {
    this.pixels = pixels;
    this.width = width;
    this.height = height;
    this.format = Objects.requireNonNull(format, "format is null");
  }

  /** Wraps bytes, without copying them. */
  public static Image of(byte[] pixels, int width, int height, Format format) {
    checkSize(pixels.length, width, height, format == Format.RGB ? 3 : 4);
    return new Image(pixels, width, height, format);
  }

  /** Copies packed pixels, as Android's {@code Bitmap.getPixels} and {@code BufferedImage.getRGB} give. */
  public static Image ofArgb(int[] pixels, int width, int height) {
    checkSize(pixels.length, width, height, 1);
    ByteBuffer bytes = Tensor.allocate(4L * pixels.length);
    bytes.asIntBuffer().put(pixels);
    return new Image(bytes.array(), width, height, Format.BGRA);
  }

  private static void checkSize(int length, int width, int height, int perPixel) {
    if (width <= 0 || height <= 0 || length % perPixel != 0 || length / perPixel != (long) width * height) {
      throw new TextliteException.BadInput("an array of " + length + " is no image of " + width + " by "
          + height + "; give a positive size, and " + perPixel + " for each pixel");
    }
  }
}
