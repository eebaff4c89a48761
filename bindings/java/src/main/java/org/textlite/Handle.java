package org.textlite;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A native model. It counts its users, and the last of them frees it, so closing is safe at any time. */
final class Handle extends PhantomReference<Model> {
  /** A native method that needs the model. */
  interface Call {
    byte @Nullable [] on(long address);
  }

  // Cleaner needs Android's API 33.
  private static final ReferenceQueue<Model> FORGOTTEN = new ReferenceQueue<>();
  private static final Set<Handle> OPEN = Collections.newSetFromMap(new ConcurrentHashMap<>());
  private static final int CLOSED = Integer.MIN_VALUE;
  private static volatile @Nullable Object neverSet;

  private final long address;
  /** The number of calls in progress, with the sign bit set once closed. */
  private final AtomicInteger state = new AtomicInteger();

  Handle(Model owner, long address) {
    super(owner, FORGOTTEN);
    this.address = address;
    OPEN.add(this);
  }

  /** Frees the models that the garbage collector took before anyone closed them. */
  static void closeForgotten() {
    for (Reference<?> next = FORGOTTEN.poll(); next != null; next = FORGOTTEN.poll()) {
      ((Handle) next).close();
    }
  }

  /** Reference.reachabilityFence needs Android's API 28. No compiler can drop this comparison. */
  static void keepAlive(Model model) {
    if (neverSet == model) {
      throw new AssertionError();
    }
  }

  Reply call(Call call) {
    if (state.getAndUpdate(users -> users < 0 ? users : users + 1) < 0) {
      throw new IllegalStateException("the model is closed; load it again to use it");
    }
    try {
      return new Reply(call.on(address));
    } finally {
      if (state.decrementAndGet() == CLOSED) {
        Native.free(address);
      }
    }
  }

  void close() {
    OPEN.remove(this);
    if (state.getAndUpdate(users -> users | CLOSED) == 0) {
      Native.free(address);
    }
  }
}
