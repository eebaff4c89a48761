package org.textlite;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A native model or index. It counts its users, and the last frees it, so closing is safe at any time. */
final class Handle extends PhantomReference<Object> {
  /** A native method that needs the object. */
  interface Call {
    byte @Nullable [] on(long address);
  }

  // Cleaner needs Android's API 33.
  private static final ReferenceQueue<Object> FORGOTTEN = new ReferenceQueue<>();
  private static final Set<Handle> OPEN = Collections.newSetFromMap(new ConcurrentHashMap<>());
  private static final int CLOSED = Integer.MIN_VALUE;
  private static volatile @Nullable Object neverSet;

  private final String kind;
  private final long address;
  private final LongConsumer free;
  /** The number of calls in progress, with the sign bit set once closed. */
  private final AtomicInteger state = new AtomicInteger();

  Handle(Object owner, String kind, long address, LongConsumer free) {
    super(owner, FORGOTTEN);
    this.kind = kind;
    this.address = address;
    this.free = free;
    OPEN.add(this);
  }

  /** Frees what the garbage collector took before anyone closed it. */
  static void closeForgotten() {
    for (Reference<?> next = FORGOTTEN.poll(); next != null; next = FORGOTTEN.poll()) {
      ((Handle) next).close();
    }
  }

  /** Reference.reachabilityFence needs Android's API 28. Only R8 could drop this, so it has a rule. */
  static void keepAlive(Object owner) {
    if (neverSet == owner) {
      throw new AssertionError();
    }
  }

  Reply call(Call call) {
    return new Reply(use(call));
  }

  byte @Nullable [] use(Call call) {
    if (state.getAndUpdate(users -> users < 0 ? users : users + 1) < 0) {
      throw new IllegalStateException("the " + kind + " is closed; load it again to use it");
    }
    try {
      return call.on(address);
    } finally {
      if (state.decrementAndGet() == CLOSED) {
        free.accept(address);
      }
    }
  }

  void close() {
    OPEN.remove(this);
    if (state.getAndUpdate(users -> users | CLOSED) == 0) {
      free.accept(address);
    }
  }
}
