public class Fib {
    static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 25; i++) {
            sum += fib(34);
        }
        System.out.println(sum);
    }
}
