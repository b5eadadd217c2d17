package main

import (
	"cmp"
	"context"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// help is what a command prints for --help.
type help struct {
	about string
	// sections are by their headings, such as Usage.
	sections map[string]string
}

var (
	heading  = regexp.MustCompile(`(?m)^(Usage|Aliases|Examples|Available Commands|Flags|Global Flags):\n`)
	flagLine = regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+(?: \S+)?)  +(.*)$`)
	itemLine = regexp.MustCompile(`(?m)^  (\S+) +(.*)$`)
)

// ask takes a command's name, and those of its subcommands.
func (p *page) ask(words ...string) help {
	cmd := exec.CommandContext(context.Background(), p.program) //nolint:gosec // The generator has just built it.
	cmd.Args, cmd.Env = append(slices.Clone(words), "--help"), []string{}
	out, err := cmd.Output()
	p.err = cmp.Or(p.err, err)
	parts, h := heading.Split(string(out), -1), help{sections: map[string]string{}}
	h.about = strings.TrimSpace(parts[0])
	for i, match := range heading.FindAllStringSubmatch(string(out), -1) {
		h.sections[match[1]], _, _ = strings.Cut(parts[i+1], "\n\n")
	}
	return h
}

// flags returns the rows of a command's own.
func (h help) flags() (rows [][]string) {
	for _, match := range flagLine.FindAllStringSubmatch(h.sections["Flags"], -1) {
		if match[1] != "-h, --help" && match[1] != "-v, --version" {
			rows = append(rows, []string{"`" + match[1] + "`", asText(match[2])})
		}
	}
	return rows
}

// commands returns the summaries of the subcommands, by their names.
func (h help) commands() map[string]string {
	found := map[string]string{}
	for _, match := range itemLine.FindAllStringSubmatch(h.sections["Available Commands"], -1) {
		if match[1] != "help" && match[1] != "completion" {
			found[match[1]] = match[2]
		}
	}
	return found
}

// common returns the rows that two tables both have.
func common(a, b [][]string) [][]string { return without(a, without(a, b)) }

func without(rows, others [][]string) [][]string {
	return slices.DeleteFunc(slices.Clone(rows), func(row []string) bool {
		return slices.ContainsFunc(others, func(other []string) bool { return slices.Equal(row, other) })
	})
}

var flagHeader = []string{"Flag", "Meaning"}

// describe writes a command and its subcommands, but for flags that are listed elsewhere.
func (p *page) describe(level string, shared [][]string, words ...string) {
	h := p.ask(words...)
	p.add("%s %s\n\n%s", level, strings.Join(words, " "), asText(h.about))
	usage, _, _ := strings.Cut(h.sections["Usage"], "\n")
	p.add("```sh\n%s\n```", strings.TrimSpace(strings.ReplaceAll(usage+"\n"+h.sections["Examples"], "\n  ", "\n")))
	p.table(flagHeader, without(h.flags(), shared))
	p.listCommands(h, words...)
	for _, name := range slices.Sorted(maps.Keys(h.commands())) {
		p.describe("###", shared, append(slices.Clone(words), name)...)
	}
}

func (p *page) listCommands(h help, words ...string) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(h.commands())) {
		rows = append(rows, []string{"[" + name + "](#" + strings.Join(words, "-") + "-" + name + ")", asText(h.commands()[name])})
	}
	p.table([]string{"Command", "Purpose"}, rows)
}

func writeCLI(p *page) {
	p.add("# The souk command")
	root, shared := p.ask("souk"), common(p.ask("souk", "doctor").flags(), p.ask("souk", "provider").flags())
	p.listCommands(root, "souk")
	p.add("A subcommand also takes its parent's flags. Commands that reach kcp also take [kubectl's flags](#kubectls-flags).")
	for _, name := range slices.Sorted(maps.Keys(root.commands())) {
		p.describe("##", shared, "souk", name)
	}
	p.add("## kubectl's flags")
	p.table(flagHeader, shared)
}
