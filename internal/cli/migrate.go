package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/cli/migrate"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/manifest"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

type liveMigration struct {
	migrate.Options
	kubeconfig
	platform, backupDir string
	apply               bool
	timeout             time.Duration
}

func newMigrate() *cobra.Command {
	var (
		m           liveMigration
		write, live bool
	)
	cmd := &cobra.Command{
		Use:   "migrate (FILE... | --live)",
		Short: "Move manifests, or a running platform, from Platform Mesh's one export to Souk's",
		Long: `With files, this command prints them with each ProviderMetadata in the marketplace's group, and an Offering after each
labelled APIExport. Comments, order and other documents are kept. A FILE of - is standard input.
Nothing is printed or written unless every file can be migrated.

With --live, it needs the credentials of kcp's admin, and shows what it would do to a platform on which
"souk install" has run. With --apply, it saves a backup and does that. It is safe to interrupt, and to run
again. It exits with 1 if it had to leave something, and says what to do.`,
		Example: "  souk migrate --write manifests/*.yaml\n  souk migrate --live\n  souk migrate --live --apply",
		Args: func(cmd *cobra.Command, args []string) error {
			if live && (len(args) > 0 || write) {
				return errors.New("--live: this takes neither a FILE nor --write")
			} else if live {
				return nil
			}
			for _, name := range []string{"apply", "skip", "unbind-unused", "backup-dir", "from-export"} {
				if cmd.Flags().Changed(name) {
					return fmt.Errorf("--%s: this is for --live; to change files, pass --write", name)
				}
			}
			return needFiles(cmd, args, write)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if live {
				return m.run(cmd)
			}
			files, err := manifest.ReadFiles(cmd.InOrStdin(), args)
			if err != nil {
				return err
			}
			var changes []string
			migrated, err := migrate.Files(files, func(change string) { changes = append(changes, change) })
			if err != nil {
				return err
			} else if len(changes) == 0 {
				changes = []string{"There is nothing to change"}
			}
			for _, change := range changes {
				progress(cmd)(change)
			}
			return printOrSave(cmd, files, migrated, write)
		},
	}
	m.kubeconfig = addKubeconfigFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&write, "write", "w", false, "Change the files, instead of printing them.")
	flags.BoolVar(&live, "live", false, "Show the plan for a running platform.")
	flags.BoolVar(&m.apply, "apply", false, "With --live, carry out the plan.")
	flags.StringVar(&m.platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace, as given to \"souk install\".")
	flags.StringVar(&m.Export, "from-export", unsplit.ExportName, "Platform Mesh's export in the platform workspace.")
	flags.StringSliceVar(&m.Skip, "skip", nil, "Resources to leave where they are: "+migrate.Content+", "+migrate.Terminals+".")
	flags.BoolVar(&m.UnbindUnused, "unbind-unused", false, "To move a workspace's content, take away the old export's other kinds if it has no object of them.")
	flags.StringVar(&m.backupDir, "backup-dir", ".", "Directory in which each run makes a folder for its backup.")
	flags.DurationVar(&m.timeout, "timeout", 5*time.Minute, "How long each step may take, or 0 for no limit.")
	_ = cmd.MarkFlagDirname("backup-dir")
	_ = cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions([]string{migrate.Content, migrate.Terminals}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (m *liveMigration) run(cmd *cobra.Command) error {
	config, err := m.load()
	if err != nil {
		return err
	}
	m.Platform, m.Progress = logicalcluster.NewPath(m.platform), progress(cmd)
	plan, err := migrate.NewPlan(cmd.Context(), config, m.Options)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	printPlan(out, plan)
	steps, left := plan.Count()
	switch {
	case steps+left == 0:
		say(out, "There is nothing to do.")
	case steps == 0:
		say(out, "Nothing else can be moved.")
	case !m.apply:
		say(out, "Nothing was changed. Once Souk serves the marketplace and the content, pass --apply for the %s above.", spelling.Plural(steps, "step"))
	default:
		folder, err := plan.Backup(m.backupDir)
		if err != nil {
			return fmt.Errorf("--backup-dir: %w; nothing was changed", err)
		}
		say(out, "The backup is in %s.", folder)
		perStep := func(ctx context.Context) (context.Context, context.CancelFunc) { return withTimeout(ctx, m.timeout) }
		if err := plan.Apply(cmd.Context(), perStep); err != nil {
			return fmt.Errorf("%w\nNothing is lost. Run the same command again to finish; until then, a workspace may lack its content", err)
		}
		say(out, "Done: %s.", spelling.Plural(steps, "step"))
	}
	if m.apply && left > 0 {
		return fmt.Errorf("stopped at %s; the lines that start with ! say why, and what to do", spelling.Plural(left, "obstacle"))
	}
	return nil
}

func printPlan(out io.Writer, plan *migrate.Plan) {
	for _, stage := range plan.Stages {
		if len(stage.Steps)+len(stage.Left) == 0 {
			continue
		}
		say(out, "%s", stage.Title)
		for _, step := range stage.Steps {
			say(out, "  + %s: %s", step.Workspace, step.Text)
		}
		for _, obstacle := range stage.Left {
			say(out, "  ! %s: %s", obstacle.Workspace, obstacle.Text)
		}
		if len(stage.Left) > 0 {
			say(out, "  ! %s", stage.Advice)
		}
	}
	for _, note := range plan.Notes {
		say(out, "Note: %s", note)
	}
}
