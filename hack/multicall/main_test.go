package main

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

func TestItHasEveryService(t *testing.T) {
	apps, _ := filepath.Glob("../../cmd/*/app")
	for i, app := range apps {
		apps[i] = filepath.Base(filepath.Dir(app))
	}
	if has := slices.Sorted(maps.Keys(services)); !slices.Equal(has, apps) {
		t.Errorf("it has %v, and cmd has %v", has, apps)
	}
}

func TestNoServiceShowsAnothersMetrics(t *testing.T) {
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "souk_") {
			t.Errorf("%s shows before its service has started; register it then", family.GetName())
		}
	}
}
