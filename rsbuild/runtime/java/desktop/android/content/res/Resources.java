package android.content.res;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A desktop stand-in, which has the resources that a test puts in it. */
public class Resources {
    public static class NotFoundException extends RuntimeException {
        private static final long serialVersionUID = 1;

        public NotFoundException() {}

        public NotFoundException(String message) {
            super(message);
        }
    }

    private final Map<Integer, String> names = new ConcurrentHashMap<>();
    private final Map<Integer, byte[]> contents = new ConcurrentHashMap<>();

    /** Not in Android. The name is the file's, without its extension. */
    public void put(int id, String name, byte[] content) {
        names.put(id, name);
        contents.put(id, content);
    }

    /** Returns 0 if there is none. */
    public int getIdentifier(String name, String type, String packageName) {
        for (Map.Entry<Integer, String> entry : names.entrySet()) {
            if (entry.getValue().equals(name)) return entry.getKey();
        }
        return 0;
    }

    public String getResourceEntryName(int id) {
        return find(names, id);
    }

    public InputStream openRawResource(int id) {
        return new ByteArrayInputStream(find(contents, id));
    }

    private static <T> T find(Map<Integer, T> table, int id) {
        T value = table.get(id);
        if (value == null) throw new NotFoundException("There is no resource " + id + ".");
        return value;
    }
}
