#include "experiments/cli/command.h"

int main(int argc, char** argv) { return assay::run_command({argv + 1, argv + argc}); }
