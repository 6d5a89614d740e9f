#include <heddle/heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";

/* Shows what a call had to say, and ends the program if the call failed. */
static void check(heddle_status status, heddle_log** log) {
  fputs(heddle_log_text(*log), stderr);
  heddle_log_destroy(*log);
  *log = NULL;
  if (status != HEDDLE_OK) exit(EXIT_FAILURE);
}

int main(void) {
  heddle_log* log = NULL;
  heddle_options* options = heddle_options_create();
  check(heddle_options_set_target(options, "sm_90"), &log);
  heddle_program* program = NULL;
  check(heddle_compile("scale.cl", source, strlen(source), options, &program, &log), &log);
  heddle_options_destroy(options);

  const char* ptx = NULL; /* For cuModuleLoadData. */
  check(heddle_program_code(program, "ptx", &ptx, NULL, &log), &log);
  printf("%.13s\n", strstr(ptx, ".target"));

  const heddle_kernel* kernel = NULL;
  check(heddle_program_find_kernel(program, "scale", &kernel, &log), &log);
  float numbers[4] = {1, 2, 3, 4};
  heddle_launch* launch = heddle_launch_create();
  check(heddle_launch_set_block(launch, 4, 1, 1), &log);
  check(heddle_launch_add_buffer(launch, numbers, sizeof numbers), &log);
  check(heddle_launch_add_float(launch, 2.5), &log);
  check(heddle_run(kernel, launch, &log), &log);
  printf("%g %g %g %g\n", numbers[0], numbers[1], numbers[2], numbers[3]);

  heddle_launch_destroy(launch);
  heddle_program_destroy(program);
  return EXIT_SUCCESS;
}
