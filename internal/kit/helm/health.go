package helm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// maxNamed bounds the objects that a report names.
const maxNamed = 5

// podPages of podPage pods are searched for the reason why a workload is not healthy.
const podPages, podPage = 10, "10"

// Health is that of a revision's objects, as kstatus judges it.
type Health struct {
	// Trouble names the objects that are not healthy, with Kubernetes' reasons. It is empty if all are.
	Trouble string
	// Failed says that one of them will not get there by waiting.
	Failed bool
	// Deadline is when the revision's time to become healthy ends. RollsBack says whether it is then undone.
	Deadline  time.Time
	RollsBack bool
}

// healthProblem is zero for a healthy object.
type healthProblem struct {
	text   string
	failed bool
}

func healthOf(r *release.Release, problems []healthProblem, timeout time.Duration) (h Health) {
	// Its time starts once its hooks have ended.
	applied := r.Info.LastDeployed
	for _, hook := range r.Hooks {
		if hook.LastRun.CompletedAt.After(applied) {
			applied = hook.LastRun.CompletedAt
		}
	}
	h.Deadline, h.RollsBack = applied.Add(timeout), r.Labels[fallbackLabel] != ""
	var texts []string
	for _, a := range problems {
		if a.text != "" {
			texts, h.Failed = append(texts, a.text), h.Failed || a.failed
		}
	}
	if len(texts) > maxNamed {
		texts = append(texts[:maxNamed], fmt.Sprintf("%d more objects are not healthy", len(texts)-maxNamed))
	}
	h.Trouble = strings.Join(texts, "\n")
	return h
}

// Examine judges a release of the operator's own, and changes nothing. Unlike Repair, it also asks Gateways, events and containers' last words for reasons.
func (c Cluster) Examine(ctx context.Context, name types.NamespacedName, timeout time.Duration) (Health, error) {
	s, err := c.open(ctx, name)
	if err != nil {
		return Health{}, err
	}
	deployed, r := s.history.deployed(), s.protector.reader
	if deployed == nil {
		return Health{Trouble: fmt.Sprintf("The Helm release %s is gone", name)}, nil
	}
	r.thorough = true
	objects, gone, err := s.protector.build(deployed.Manifest, false)
	problems := unserved(gone)
	for _, info := range objects {
		live, err := fetch(info)
		switch {
		case err != nil:
			return Health{}, fmt.Errorf("read %s: %w", objectOf(info), err)
		case live != nil:
			problems = append(problems, r.examine(ctx, live), routeProblem(live))
		case info.Name != "" && !expires(info):
			problems = append(problems, healthProblem{objectOf(info).String() + ": it was deleted", true})
		}
	}
	return healthOf(deployed, problems, timeout), err
}

func unserved(gone []Object) (problems []healthProblem) {
	for _, o := range gone {
		problems = append(problems, healthProblem{o.String() + ": the cluster no longer serves its kind", true})
	}
	return problems
}

func (r reader) examine(ctx context.Context, live *unstructured.Unstructured) healthProblem {
	result, err := kstatus.Compute(live)
	// A claim may wait for its first pod, and a pod that waits for its claim says so itself.
	if err != nil || result.Status == kstatus.CurrentStatus || (live.GetKind() == "PersistentVolumeClaim" && live.GetDeletionTimestamp() == nil) {
		return healthProblem{}
	}
	text := Object{Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()}.String() + ": " + cmp.Or(result.Message, result.Status.String())
	var own workloadStatus
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &own)
	if cause := cmp.Or(own.cause(), r.causeInPods(ctx, live)); cause != "" {
		text += "; " + cause
	}
	return healthProblem{text, result.Status == kstatus.FailedStatus}
}

// workloadStatus is what a pod or a workload tells of why it does not run.
type workloadStatus struct {
	Metadata struct {
		Name string `json:"name"`
		UID  string `json:"uid"`
	} `json:"metadata"`
	Status struct {
		Conditions []reason    `json:"conditions"`
		Init       []container `json:"initContainerStatuses"`
		Containers []container `json:"containerStatuses"`
	} `json:"status"`
}

type reason struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (r reason) String() string { return strings.TrimSuffix(r.Reason+": "+r.Message, ": ") }

type container struct {
	State struct {
		Waiting reason `json:"waiting"`
	} `json:"state"`
	LastState struct {
		Terminated reason `json:"terminated"`
	} `json:"lastState"`
}

func (b workloadStatus) cause() string {
	for _, c := range slices.Concat(b.Status.Init, b.Status.Containers) {
		if waiting := c.State.Waiting; !slices.Contains([]string{"", "PodInitializing", "ContainerCreating"}, waiting.Reason) {
			return waiting.String()
		}
	}
	for _, c := range b.Status.Conditions {
		if slices.Contains([]string{"PodScheduled=False", "ContainersReady=False", "ReplicaFailure=True", "Failed=True"}, c.Type+"="+c.Status) && c.Reason != "PodCompleted" {
			return c.String()
		}
	}
	return ""
}

// causeInPods gives the first that it finds. Credentials that may not list pods get none.
func (r reader) causeInPods(ctx context.Context, workload *unstructured.Unstructured) string {
	var selector metav1.LabelSelector
	field, _, _ := unstructured.NestedMap(workload.Object, "spec", "selector")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(field, &selector) != nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return ""
	}
	query := url.Values{"labelSelector": {metav1.FormatLabelSelector(&selector)}, "limit": {podPage}}
	for range podPages {
		var pods struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []workloadStatus `json:"items"`
		}
		_ = r.get(ctx, "/api/v1/namespaces/"+workload.GetNamespace()+"/pods", query, whole, &pods)
		for _, pod := range pods.Items {
			if cause := pod.cause(); cause != "" {
				return "Pod " + pod.Metadata.Name + ": " + cmp.Or(r.deeperCause(ctx, workload.GetNamespace(), pod), cause)
			}
		}
		query.Set("continue", pods.Metadata.Continue)
		if pods.Metadata.Continue == "" {
			break
		}
	}
	return ""
}

// isHealthy is false if it cannot be told.
func (s *session) isHealthy(r *release.Release) bool {
	objects, err := s.KubeClient.Build(strings.NewReader(r.Manifest), false)
	for _, info := range objects {
		live, err := fetch(info)
		if err != nil || (live != nil && s.protector.reader.examine(s.protector.ctx, live) != healthProblem{}) {
			return false
		}
	}
	return err == nil
}
