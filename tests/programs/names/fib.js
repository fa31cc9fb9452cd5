function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function drive() {
  let sum = 0;
  while (process.cpuUsage().user < 500000) sum += fib(27);
  return sum;
}

console.log(drive() > 0);
