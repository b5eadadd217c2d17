package e2e_test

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
	moduleSamples = repository + "/config/samples/modules/"
	// sampleModule is the third party's, and its ConfigMap has these keys.
	sampleModule           = "trustyai"
	allowCode, allowOnline = "eval.lmeval.allowCodeExecution", "eval.lmeval.allowOnline"
)

// operator returns the admin's access to the platform workspace.
func operator() *workspace { return stack.enter(localstack.Platform, localstack.Admin) }

func (w *workspace) modules(args ...string) result {
	GinkgoHelper()
	return run(w.command("souk", append([]string{"modules"}, args...)...))
}

func (w *workspace) settings(name string) func() (*modules.ModuleSettings, error) {
	return fetch[modules.ModuleSettings](w, name)
}

func (w *workspace) definition(name string) func() (*modules.ModuleDefinition, error) {
	return fetch[modules.ModuleDefinition](w, name)
}

func moduleObject(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: modules.platform-mesh.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

func settingsFile(name, spec string) string { return moduleObject("ModuleSettings", name, spec) }

func definitionFile(name, spec string) string { return moduleObject("ModuleDefinition", name, spec) }

// applyFile is kubectl apply.
func (w *workspace) applyFile(text string, args ...string) result {
	GinkgoHelper()
	return w.kubectl(text, append([]string{"apply", "--filename=-"}, args...)...)
}

// forgetLater deletes modules' settings and definitions after the spec, in the order given.
func forgetLater(names ...string) {
	w := operator()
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
	cmd := operator().command("souk", append([]string{"modules"}, args...)...)
	DeferCleanup(func() { Expect(cmd.CombinedOutput()).To(ContainSubstring("accepted")) })
}

// setFor changes a setting for the rest of the spec.
func setFor(name, pair string) {
	GinkgoHelper()
	key, _, _ := strings.Cut(pair, "=")
	modulesLater("set", name, "--unset="+key)
	Expect(operator().modules("set", name, pair)).To(printing("accepted"))
}

// switchOff disables a module of the shared stack, at most for the rest of the spec.
func switchOff(name string) {
	GinkgoHelper()
	modulesLater("enable", name)
	Expect(operator().modules("disable", name)).To(printing("The module is off"))
}

// haveVerdict matches settings whose present spec has been judged.
func haveVerdict(verdict modules.Verdict, text string) OmegaMatcher {
	return SatisfyAll(HaveField("Status.Condition", verdict), HaveField("Status.Message", ContainSubstring(text)), Satisfy(func(s *modules.ModuleSettings) bool {
		return s.Status.ObservedGeneration == s.Generation && s.Status.LastCheckTime != nil &&
			meta.IsStatusConditionTrue(s.Status.Conditions, modules.ConditionAccepted) == (verdict == modules.VerdictAccepted)
	}))
}

func beOn() OmegaMatcher { return haveVerdict(modules.VerdictAccepted, "The module is on") }

// configMap returns a function for Eventually that gives the sample module's ConfigMap, which is empty if there is none.
func configMap(c client.Client) func() (*corev1.ConfigMap, error) {
	return func() (*corev1.ConfigMap, error) {
		var got corev1.ConfigMap
		return &got, client.IgnoreNotFound(c.Get(ctx, client.ObjectKey{Namespace: "opendatahub", Name: "trustyai-dsc-config"}, &got))
	}
}

func haveData(pairs ...string) OmegaMatcher {
	data := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		data[pair[0]] = pair[1]
	}
	return HaveField("Data", Equal(data))
}

func beAbsent() OmegaMatcher { return HaveField("ObjectMeta.UID", BeEmpty()) }
