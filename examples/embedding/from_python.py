import numpy as np

import heddle

SOURCE = """
kernel void saxpy(global float *y, global const float *x, float a) {
  const int i = get_global_id(0);
  y[i] += a * x[i];
}
"""

saxpy = heddle.compile(SOURCE, target="sm_90").kernel("saxpy")
print(saxpy.memory, saxpy.max_threads)

x = np.arange(64, dtype=np.float32)
y = np.ones_like(x)
saxpy(y, x, 2.0, grid=2, block=32)
print(y[:4])

try:
    saxpy(y[:60], x, 2.0, grid=2, block=32)
except heddle.LaunchError as error:
    print("line", error.diagnostics[0].line)
