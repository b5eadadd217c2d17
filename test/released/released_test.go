// Package released_test holds the Go API in apis/, and the schemas, to what the last release promised.
package released_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

const snapshot = "testdata/api.txt"

var record = flag.String("record", "", "Checkout of a release, from which to write "+snapshot+".")

// api has the facts about each Go declaration and each field of a schema.
type api map[string][]string

func read(t *testing.T, checkout string) api {
	t.Helper()
	all := api{}
	if err := errors.Join(all.addGo(os.DirFS(checkout)), all.addSchemas(os.DirFS(checkout))); err != nil {
		t.Fatal(err)
	}
	return all
}

// breaks returns what a program or a stored object of the release could no longer do.
func breaks(released, current api) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(released)) {
		was, is := released[name], current[name]
		if is == nil {
			found = append(found, name+" is gone")
			continue
		}
		// The first fact is the type, and the others are restrictions.
		if is[0] != was[0] {
			found = append(found, fmt.Sprintf("%s was %s, and is %s", name, was[0], is[0]))
		}
		for _, restriction := range is[1:] {
			if !slices.ContainsFunc(was[1:], func(old string) bool { return implies(old, cmp.Or(restated[restriction], restriction)) }) {
				found = append(found, name+" now has "+restriction)
			}
		}
	}
	return found
}

// restated maps a restriction to the released one that allows the same values.
var restated = map[string]string{
	`rule=self.matches('^[-_a-zA-Z0-9]+([.][-_a-zA-Z0-9]+)*$')`: `pattern=^[\w-]+(\.[\w-]+)*$`,
}

// implies reports whether all that met the old restriction meets the new one.
func implies(old, next string) bool {
	keyword, was, _ := strings.Cut(old, "=")
	is, same := strings.CutPrefix(next, keyword+"=")
	before, _ := strconv.ParseFloat(was, 64)
	after, _ := strconv.ParseFloat(is, 64)
	switch {
	case !same:
		return false
	case keyword == "enum":
		return sets.New(strings.Split(is, ",")...).HasAll(strings.Split(was, ",")...)
	case strings.HasPrefix(keyword, "max"):
		return after >= before
	case strings.HasPrefix(keyword, "min"):
		return after <= before
	default:
		return was == is
	}
}

func TestBreaksAreFound(t *testing.T) {
	released := api{"f": {"string", "maxLength=10", "minLength=2", "enum=a,b", "pattern=x"}}
	for facts, want := range map[string]int{
		"string": 0, "string maxLength=11 minLength=1 enum=a,b,c pattern=x": 0,
		"integer": 1, "string maxLength=9 minLength=3 enum=a pattern=y required=z": 5,
	} {
		if got := breaks(released, api{"f": strings.Fields(facts), "added": {"string", "required=z"}}); len(got) != want {
			t.Errorf("%s: got %q, want %d", facts, got, want)
		}
	}
	if len(breaks(released, api{})) != 1 {
		t.Error("a removal is not found")
	}
}

func TestTheReleasedAPIStillHolds(t *testing.T) {
	if *record != "" {
		all, text := read(t, *record), []byte{}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			text = fmt.Appendf(text, "%s\t%s\n", name, strings.Join(all[name], "\t"))
		}
		if err := os.WriteFile(snapshot, text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(snapshot)
	if err != nil || len(text) == 0 {
		t.Fatalf("%s is missing or empty: %v", snapshot, err)
	}
	released := api{}
	for line := range strings.Lines(string(text)) {
		facts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		released[facts[0]] = facts[1:]
	}
	for _, found := range breaks(released, read(t, "../..")) {
		t.Error(found)
	}
}
