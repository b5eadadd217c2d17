package framework

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

const (
	ModuleSamples = Repository + "/config/samples/modules/"
	// SampleModule is the third party's, and its ConfigMap has these keys.
	SampleModule = "trustyai"
	AllowCode    = "eval.lmeval.allowCodeExecution"
	AllowOnline  = "eval.lmeval.allowOnline"
)

// Operator returns the admin's access to the platform workspace.
func Operator() *Workspace { return Shared.Enter(localstack.Platform, localstack.Admin) }

func (w *Workspace) Modules(args ...string) Result {
	GinkgoHelper()
	return Run(w.Command("souk", append([]string{"modules"}, args...)...))
}

func (w *Workspace) Settings(name string) func() (*modules.ModuleSettings, error) {
	return Fetch[modules.ModuleSettings](w, name)
}

func (w *Workspace) Definition(name string) func() (*modules.ModuleDefinition, error) {
	return Fetch[modules.ModuleDefinition](w, name)
}

func moduleObject(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: modules.platform-mesh.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

func SettingsFile(name, spec string) string { return moduleObject("ModuleSettings", name, spec) }

func DefinitionFile(name, spec string) string { return moduleObject("ModuleDefinition", name, spec) }

// ApplyFile is kubectl apply.
func (w *Workspace) ApplyFile(text string, args ...string) Result {
	GinkgoHelper()
	return w.Kubectl(text, append([]string{"apply", "--filename=-"}, args...)...)
}

// ForgetLater deletes modules' settings and definitions after the spec, in the order given.
func ForgetLater(names ...string) {
	w := Operator()
	DeferCleanup(func(ctx context.Context) {
		for _, name := range names {
			named := metav1.ObjectMeta{Name: name}
			for _, obj := range []client.Object{&modules.ModuleSettings{ObjectMeta: named}, &modules.ModuleDefinition{ObjectMeta: named}} {
				Expect(client.IgnoreNotFound(w.Delete(ctx, obj))).To(Succeed())
			}
		}
	})
}

// modulesLater runs `souk modules` after the spec.
func modulesLater(args ...string) {
	cmd := Operator().Command("souk", append([]string{"modules"}, args...)...)
	DeferCleanup(func() { Expect(cmd.CombinedOutput()).To(ContainSubstring("accepted")) })
}

// SetFor changes a setting for the rest of the spec.
func SetFor(name, pair string) {
	GinkgoHelper()
	key, _, _ := strings.Cut(pair, "=")
	modulesLater("set", name, "--unset="+key)
	Expect(Operator().Modules("set", name, pair)).To(Printing("accepted"))
}

// SwitchOff disables a module of the shared stack, at most for the rest of the spec.
func SwitchOff(name string) {
	GinkgoHelper()
	modulesLater("enable", name)
	Expect(Operator().Modules("disable", name)).To(Printing("The module is off"))
}

// HaveVerdict matches settings whose present spec has been judged.
func HaveVerdict(verdict modules.Verdict, text string) OmegaMatcher {
	return SatisfyAll(HaveField("Status.Condition", verdict), HaveField("Status.Message", ContainSubstring(text)), Satisfy(func(s *modules.ModuleSettings) bool {
		return s.Status.ObservedGeneration == s.Generation && s.Status.LastCheckTime != nil &&
			meta.IsStatusConditionTrue(s.Status.Conditions, modules.ConditionAccepted) == (verdict == modules.VerdictAccepted)
	}))
}

func BeOn() OmegaMatcher { return HaveVerdict(modules.VerdictAccepted, "The module is on") }

// ConfigMap returns a function for Eventually that gives the sample module's ConfigMap, which is empty if there is none.
func ConfigMap(c client.Client) func() (*corev1.ConfigMap, error) {
	return func() (*corev1.ConfigMap, error) {
		var got corev1.ConfigMap
		return &got, client.IgnoreNotFound(c.Get(Ctx, client.ObjectKey{Namespace: "opendatahub", Name: "trustyai-dsc-config"}, &got))
	}
}

func HaveData(pairs ...string) OmegaMatcher {
	data := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		data[pair[0]] = pair[1]
	}
	return HaveField("Data", Equal(data))
}

func BeAbsent() OmegaMatcher { return HaveField("ObjectMeta.UID", BeEmpty()) }
