package org.textlite;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** An immutable, row-major array for {@link Model#run}. */
public final class Tensor {
  /** The type of the elements. */
  public enum Type {
    FLOAT32(0), FLOAT16(1), INT32(2), UINT8(3), INT64(4), STRING(5), BOOL(6), INT16(7), INT8(9), FLOAT64(10),
    UINT32(15), UINT16(16);

    final int code;

    Type(int code) {
      this.code = code;
    }

    static Type of(int code) {
      for (Type type : values()) {
        if (type.code == code) {
          return type;
        }
      }
      throw new TextliteException.Unsupported("the model has a tensor of the unknown type " + code);
    }
  }

  /** Little-endian. Each string is its length, and then its UTF-8. */
  final byte[] data;
  private final Type type;
  private final int[] shape;

  Tensor(Type type, byte[] data, int[] shape) {
    this.type = Objects.requireNonNull(type, "type is null");
    this.data = data;
    this.shape = shape.clone();
  }

  /** A tensor of FLOAT32. */
  public static Tensor of(float[] values, int... shape) {
    ByteBuffer bytes = allocate(4L * values.length);
    bytes.asFloatBuffer().put(values);
    return new Tensor(Type.FLOAT32, bytes.array(), shape);
  }

  /** A tensor of INT32. */
  public static Tensor of(int[] values, int... shape) {
    ByteBuffer bytes = allocate(4L * values.length);
    bytes.asIntBuffer().put(values);
    return new Tensor(Type.INT32, bytes.array(), shape);
  }

  /** A tensor of INT64. */
  public static Tensor of(long[] values, int... shape) {
    ByteBuffer bytes = allocate(8L * values.length);
    bytes.asLongBuffer().put(values);
    return new Tensor(Type.INT64, bytes.array(), shape);
  }

  /** A tensor of STRING. */
  public static Tensor of(List<String> values, int... shape) {
    byte[][] strings = Utf8.encodeAll(values, "string");
    ByteBuffer bytes = allocate(Arrays.stream(strings).mapToLong(string -> 4L + string.length).sum());
    for (byte[] string : strings) {
      bytes.putInt(string.length).put(string);
    }
    return new Tensor(Type.STRING, bytes.array(), shape);
  }

  /** A tensor of any type but STRING, from its little-endian bytes. */
  public static Tensor ofBytes(Type type, byte[] bytes, int... shape) {
    if (type == Type.STRING) {
      throw new TextliteException.BadInput("a tensor of STRING is made from a list; call Tensor.of");
    }
    return new Tensor(type, bytes.clone(), shape);
  }

  /** The type of its elements. */
  public Type type() {
    return type;
  }

  /** Its dimensions. */
  public int[] shape() {
    return shape.clone();
  }

  /** A copy of the elements, which must be FLOAT32. */
  public float[] floats() {
    float[] values = new float[data.length / 4];
    view(Type.FLOAT32).asFloatBuffer().get(values);
    return values;
  }

  /** A copy of the elements, which must be INT32. */
  public int[] ints() {
    int[] values = new int[data.length / 4];
    view(Type.INT32).asIntBuffer().get(values);
    return values;
  }

  /** A copy of the elements, which must be INT64. */
  public long[] longs() {
    long[] values = new long[data.length / 8];
    view(Type.INT64).asLongBuffer().get(values);
    return values;
  }

  /** The elements, which must be STRING. */
  public List<String> strings() {
    List<String> values = new ArrayList<>();
    ByteBuffer bytes = view(Type.STRING);
    while (bytes.hasRemaining()) {
      byte[] string = new byte[bytes.getInt()];
      bytes.get(string);
      values.add(new String(string, StandardCharsets.UTF_8));
    }
    return values;
  }

  /** A read-only, little-endian view of the elements. Quantized ones are the stored integers. */
  public ByteBuffer bytes() {
    return view(type).asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public String toString() {
    return "Tensor[" + type + ", " + Arrays.toString(shape) + "]";
  }

  static ByteBuffer allocate(long size) {
    if (size > Integer.MAX_VALUE) {
      throw new TextliteException.TooLarge("the values would take over 2 GiB; give fewer");
    }
    return ByteBuffer.allocate((int) size).order(ByteOrder.LITTLE_ENDIAN);
  }

  private ByteBuffer view(Type wanted) {
    if (type != wanted) {
      throw new TextliteException.BadInput("the tensor holds " + type + ", not " + wanted + "; see bytes()");
    }
    return ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
  }
}
