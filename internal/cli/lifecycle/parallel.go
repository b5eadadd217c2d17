package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/workqueue"
)

const (
	workers = 16
	// maxNamed bounds the failures that an error names.
	maxNamed = 10
)

// inParallel goes on after a failure, so that one workspace holds up no other.
func inParallel(ctx context.Context, count int, work func(i int) error) error {
	errs := make([]error, count)
	workqueue.ParallelizeUntil(ctx, workers, count, func(i int) { errs[i] = work(i) })
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) > maxNamed {
		errs = append(errs[:maxNamed], fmt.Errorf("and %d more", len(errs)-maxNamed))
	}
	return errors.Join(append(errs, ctx.Err())...)
}

// forEach works on the items that match, and names each that fails.
func forEach(ctx context.Context, items []Item, matches func(Item) bool, work func(Item) error) error {
	items = slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !matches(item) })
	return inParallel(ctx, len(items), func(i int) error {
		if err := work(items[i]); err != nil {
			return fmt.Errorf("%s: %w", items[i], err)
		}
		return nil
	})
}

func isOf(resources ...string) func(Item) bool {
	return func(item Item) bool { return slices.Contains(resources, item.Resource) }
}
