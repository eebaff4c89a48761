package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An input or an output of a model's graph. */
public final class TensorInfo {
  private final String name;
  private final Tensor.Type type;
  private final int[] shape;
  private final float scale;
  private final int zeroPoint;

  TensorInfo(Reply reply) {
    name = reply.text();
    type = Tensor.Type.of(reply.integer());
    shape = reply.integers();
    scale = reply.real();
    zeroPoint = reply.integer();
  }

  /** Its key in {@link Model#run}. */
  public String name() {
    return name;
  }

  /** The type of its elements. */
  public Tensor.Type type() {
    return type;
  }

  /** Its dimensions; -1 is one that may vary. */
  public int[] shape() {
    return shape.clone();
  }

  /** Unless this is 0, an element stands for {@code scale * (element - zeroPoint)}. */
  public float scale() {
    return scale;
  }

  /** The element that stands for 0. */
  public int zeroPoint() {
    return zeroPoint;
  }

  private List<Object> fields() {
    return Arrays.asList(name, type, Arrays.toString(shape), scale, zeroPoint);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TensorInfo && fields().equals(((TensorInfo) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "TensorInfo" + fields();
  }
}
