// Sorts one short row in place for each work-item.
kernel void insertion_sort(global int *rows, int length) {
  global int *row = rows + get_global_id(0) * length;
  for (int i = 1; i < length; i++) {
    int key = row[i], j = i - 1;
    while (j >= 0 && row[j] > key) {
      row[j + 1] = row[j];
      j--;
    }
    row[j + 1] = key;
  }
}
