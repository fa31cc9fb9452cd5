// The JVM turns faults into exceptions, and stops threads for garbage collection.
public class Faults {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        Thread collector = new Thread(() -> {
            for (int i = 0; i < 10; i++) System.gc();
        });
        collector.start();
        long caught = 0;
        for (int i = 0; i < 3_000_000; i++) {
            try {
                caught += (i % 100_000 == 0 ? null : "x" + i).length() / 100;
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            caught++;
        }
        collector.join();
        System.out.println(caught + " " + new ProcessBuilder("true").start().waitFor());
    }
}
