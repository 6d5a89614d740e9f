constant float weights[] = {0.25f, 0.5f, 0.25f};
