package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// sample has one value for each round.
type sample []float64

func (s sample) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[max(0, int(math.Ceil(q*float64(len(s))))-1)]
}

func (s sample) median() float64 { return s.quantile(0.5) }

// format gives the median, and the least and the greatest value.
func (s sample) format(unit string) string {
	if len(s) == 1 {
		return number(s[0]) + " " + unit
	}
	return fmt.Sprintf("%s %s (%s to %s)", number(s.median()), unit, number(slices.Min(s)), number(slices.Max(s)))
}

// number keeps three digits.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// target bounds a ratio or a value.
type target struct {
	text  string
	holds func(float64) bool
}

func atLeast(bound float64) target {
	return target{"at least " + number(bound), func(value float64) bool { return value >= bound }}
}

func atMost(bound float64) target {
	return target{"at most " + number(bound), func(value float64) bool { return value <= bound }}
}

func under(bound float64) target {
	return target{"under " + number(bound), func(value float64) bool { return value < bound }}
}

func (t target) verdict(value float64) string {
	switch {
	case t.holds == nil:
		return ""
	case t.holds(value):
		return "met"
	}
	return "MISSED"
}

type report struct {
	started time.Time
	kcp     string
	rows    [][6]string
}

func (r *report) progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "[%6s] %s\n", time.Since(r.started).Round(time.Second), fmt.Sprintf(format, args...))
}

// compare adds a figure whose target is on the ratio of its median to the baseline's.
func (r *report) compare(work, unit string, souk sample, against string, baseline sample, t target) {
	ratio := souk.median() / baseline.median()
	r.add([6]string{work, souk.format(unit), against + ": " + baseline.format(unit), number(ratio), t.text, t.verdict(ratio)})
}

// state adds a figure without a baseline. Its target, if any, must hold in every round.
func (r *report) state(work, unit string, souk sample, t target) {
	r.add([6]string{work, souk.format(unit), "", "", t.text, t.verdict(slices.Max(souk))})
}

func (r *report) add(row [6]string) {
	r.rows = append(r.rows, row)
	r.progress("%s: %s %s %s", row[0], row[1], row[2], row[5])
}

func (r *report) print(w io.Writer) error {
	fmt.Fprintf(w, "\n%d cores, %s, %s. Each figure is a median, with the range of its rounds.\n\n", runtime.NumCPU(), runtime.Version(), cmp.Or(r.kcp, "no kcp"))
	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	for _, row := range append([][6]string{{"Work", "Souk", "Baseline", "Ratio", "Target", "Result"}, {"---", "---", "---", "---", "---", "---"}}, r.rows...) {
		fmt.Fprintf(table, "| %s\t| %s\t| %s\t| %s\t| %s\t| %s\t|\n", row[0], row[1], row[2], row[3], row[4], row[5])
	}
	return table.Flush()
}
