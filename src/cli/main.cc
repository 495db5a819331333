#include "cli/cli.h"

int main(int argc, char** argv) { return frameloom::cli::run({argv + 1, argv + argc}); }
