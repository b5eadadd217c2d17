package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/souk-project/souk/internal/core/install"
)

// workers is how many workspaces are read or changed at once.
const workers = 6

// The resources that a migration can leave where they are.
const (
	Content   = "contentconfigurations"
	Terminals = "terminals"
)

// Options say what to move.
type Options struct {
	Platform logicalcluster.Path
	// Export is the unsplit one, in the platform workspace.
	Export string
	// Skip has any of Content and Terminals.
	Skip []string
	// UnbindUnused lets a workspace lose that export's other kinds, if it has no object of them.
	UnbindUnused bool
	// Progress is told of the reading, and of each step that is done.
	Progress func(message string)
}

// Plan is what is left to do. It follows from the platform's state alone, so the plan after an interruption is the rest.
type Plan struct {
	Stages []*Stage
	// Notes are for the operator to act on.
	Notes []string

	progress func(message string)
}

// Stage is the work for one purpose, which is done before the next begins.
type Stage struct {
	Title string
	Steps []Step
	// Left are the things that cannot be moved. Advice says what to do about them all.
	Left   []Obstacle
	Advice string
}

// Step is the work in one workspace.
type Step struct {
	Workspace, Text string

	cluster logicalcluster.Name
	// touched are the objects that it changes or removes.
	touched []*unstructured.Unstructured
	run     func(context.Context) error
}

// Obstacle says why something in a workspace stays.
type Obstacle struct {
	Workspace, Text string
}

func (s *Stage) add(w *workspace, text string, touched []*unstructured.Unstructured, run func(context.Context) error) {
	s.Steps = append(s.Steps, Step{Workspace: w.label, Text: text, cluster: w.cluster, touched: touched, run: run})
}

func (s *Stage) leave(w *workspace, format string, args ...any) {
	s.Left = append(s.Left, Obstacle{w.label, fmt.Sprintf(format, args...)})
}

func (p *Plan) stage(title string) *Stage {
	p.Stages = append(p.Stages, &Stage{Title: title})
	return p.Stages[len(p.Stages)-1]
}

func (p *Plan) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// Count returns the numbers of steps and of obstacles.
func (p *Plan) Count() (steps, left int) {
	for _, stage := range p.Stages {
		steps, left = steps+len(stage.Steps), left+len(stage.Left)
	}
	return steps, left
}

// NewPlan reads a platform with an admin's credentials, and writes nothing.
func NewPlan(ctx context.Context, admin *rest.Config, opts Options) (*Plan, error) {
	for _, resource := range opts.Skip {
		if resource != Content && resource != Terminals {
			return nil, fmt.Errorf("--skip: %q is not one of %s and %s", resource, Content, Terminals)
		}
	}
	if err := install.CheckPath("--platform-workspace", opts.Platform); err != nil {
		return nil, err
	}
	s, err := newSnapshot(ctx, admin, opts)
	if err != nil {
		return nil, err
	}
	p := &Plan{progress: opts.Progress}
	unread := p.stage("Workspaces")
	unread.Left, unread.Advice = s.unread, "The kubeconfig must reach every shard, as through the front-proxy. If one of these was deleted in the "+
		"middle of its migration, delete its Secrets in the core workspace, which have the label "+migratingClusterLabel+"=<its logical cluster>."
	s.planTypes(p)
	s.planTenants(p)
	s.planProviders(p)
	for _, swap := range s.swaps {
		swap.plan(p, s)
	}
	return p, s.planRescued(ctx, p)
}

func (s *snapshot) planRescued(ctx context.Context, p *Plan) error {
	objects, err := s.secretStore.list(ctx, rescued)
	stage := p.stage("Rescued objects")
	stage.Advice = "Put each back where it belongs, and delete its Secret."
	for _, cluster := range slices.Sorted(maps.Keys(objects)) {
		label := cluster.String()
		if i := slices.IndexFunc(s.workspaces, func(w *workspace) bool { return w.cluster == cluster }); i >= 0 {
			label = s.workspaces[i].label
		}
		for _, obj := range objects[cluster] {
			stage.Left = append(stage.Left, Obstacle{label, describeRescued(obj)})
		}
	}
	return err
}

// Apply runs each step under a context from withTimeout. A step that fails holds up only the later ones of its workspace.
func (p *Plan) Apply(ctx context.Context, withTimeout func(context.Context) (context.Context, context.CancelFunc)) error {
	var (
		mu       sync.Mutex
		done     int
		errs     []error
		failed   = sets.New[logicalcluster.Name]()
		total, _ = p.Count()
	)
	for _, stage := range p.Stages {
		steps := slices.DeleteFunc(slices.Clone(stage.Steps), func(step Step) bool { return failed.Has(step.cluster) })
		workqueue.ParallelizeUntil(ctx, workers, len(steps), func(i int) {
			step := steps[i]
			limited, cancel := withTimeout(ctx)
			defer cancel()
			err := step.run(limited)
			mu.Lock()
			defer mu.Unlock()
			done++
			if err == nil {
				p.progress(fmt.Sprintf("[%d/%d] %s: %s", done, total, step.Workspace, step.Text))
			} else if ctx.Err() == nil {
				failed.Insert(step.cluster)
				errs = append(errs, fmt.Errorf("%s: %w", step.Workspace, err))
			}
		})
		if ctx.Err() != nil {
			return errors.New("it was interrupted")
		}
	}
	return errors.Join(errs...)
}
