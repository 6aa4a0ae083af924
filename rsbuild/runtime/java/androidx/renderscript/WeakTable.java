package androidx.renderscript;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Finds objects by the numbers that the runtime knows them by, without keeping them alive. Any thread may use it. */
final class WeakTable<T> {
    private final Map<Integer, Entry<T>> entries = new ConcurrentHashMap<>();
    private final ReferenceQueue<T> dead = new ReferenceQueue<>();

    private static final class Entry<T> extends WeakReference<T> {
        final int number;

        Entry(int number, T object, ReferenceQueue<T> dead) {
            super(object, dead);
            this.number = number;
        }
    }

    void put(int number, T object) {
        for (Reference<?> entry = dead.poll(); entry != null; entry = dead.poll()) {
            remove(((Entry<?>) entry).number);
        }
        entries.put(number, new Entry<>(number, object, dead));
    }

    /** Null if there is none. */
    T get(int number) {
        Entry<T> entry = entries.get(number);
        return entry == null ? null : entry.get();
    }

    void remove(int number) {
        entries.remove(number);
    }
}
