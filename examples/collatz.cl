// Each thread counts the steps that the Collatz map takes to bring its number to 1.
kernel void collatz(global uint *steps, uint first) {
  const uint index = get_global_id(0);
  uint count = 0;
  for (uint n = first + index; n > 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  steps[index] = count;
}
