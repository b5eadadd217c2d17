package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// describeAccess says what a provider may do, and to which objects.
func describeAccess(claim marketplace.ClaimReference, access *marketplace.ClaimAccess) string {
	verbs := strings.Join(access.Verbs, ", ")
	if slices.Contains(access.Verbs, "*") {
		verbs = "read, create, change and delete"
	}
	objects := "all of them"
	if access.Selector != nil {
		objects = "those labelled " + metav1.FormatLabelSelector(access.Selector)
	}
	return fmt.Sprintf("%s: %s (%s)", claim.GroupResource(), verbs, objects)
}

// describeClaim adds what the provider says about a claim.
func describeClaim(claim marketplace.ClaimStatus, access *marketplace.ClaimAccess) string {
	text := describeAccess(claim.ClaimReference, access)
	if claim.Optional {
		text += ", optional"
	}
	if claim.Reason != "" {
		text += fmt.Sprintf(". The provider's reason: %q", line(claim.Reason))
	}
	return text
}

// granted describes what a workspace allows.
func granted(claims []marketplace.ClaimStatus) (lines []string) {
	for _, claim := range claims {
		if claim.Granted != nil {
			lines = append(lines, describeClaim(claim, claim.Granted))
		}
	}
	return lines
}

// requested describes what a provider asks for beyond that.
func requested(claims []marketplace.ClaimStatus) (lines []string) {
	for _, claim := range claims {
		if claim.Requested != nil && (claim.Open || claim.Granted == nil) {
			lines = append(lines, describeClaim(claim, claim.Requested))
		}
	}
	return lines
}

// claimNotes says how requests and grants differ, and which have no effect.
func claimNotes(claims []marketplace.ClaimStatus) (lines []string) {
	for _, claim := range claims {
		if claim.Message != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", claim.GroupResource(), claim.Message))
		}
	}
	return lines
}

// sayList prints a heading and its lines, if there are any.
func sayList(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		say(w, "%s", heading)
	}
	for _, text := range lines {
		say(w, "  %s", text)
	}
}
