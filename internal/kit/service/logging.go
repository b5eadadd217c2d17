package service

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type logging struct {
	level  string
	format string
}

func (l *logging) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.level, "log-level", "info", "One of debug, info, warn and error.")
	flags.StringVar(&l.format, "log-format", "json", "One of json and text.")
}

// install sends the logs of all libraries to standard error, in one format.
//
// Debug stops at verbosity 4. From 8 on, client-go logs the bodies of requests.
func (l *logging) install() error {
	level, ok := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}[l.level]
	if !ok {
		return fmt.Errorf("--log-level: %q is not one of debug, info, warn and error", l.level)
	}
	var handler slog.Handler
	switch opts := (&slog.HandlerOptions{Level: level}); l.format {
	case "json":
		handler = slog.NewJSONHandler(os.Stderr, opts)
	case "text":
		handler = slog.NewTextHandler(os.Stderr, opts)
	default:
		return fmt.Errorf("--log-format: %q is not one of json and text", l.format)
	}
	logger := logr.FromSlogHandler(handler)
	slog.SetDefault(slog.New(handler))
	log.SetLogger(logger)
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true))
	return nil
}
