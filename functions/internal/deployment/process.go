package deployment

import (
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambdacontext"
)

// LimitMemory makes the garbage collector work harder as the heap nears the function's memory, where it would
// otherwise let the heap double. The quarter left over is for the program's code, and for the collector's lag.
func LimitMemory() {
	if megabytes := int64(lambdacontext.MemoryLimitInMB); megabytes > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(megabytes << 20 * 3 / 4)
	}
}

// Logger writes JSON lines to standard output, with the member names that Lambda's log filters expect. It becomes the
// default logger too, so that the libraries' lines are JSON.
func Logger() *slog.Logger {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: lambdacontext.ReplaceAttr})))
	return slog.Default()
}
