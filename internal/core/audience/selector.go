package audience

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
)

// Subject is a cluster or a provider, as a selector sees it.
type Subject struct {
	// Name is empty for a provider whose path is not confirmed, so that only * matches it.
	Name   string
	Labels map[string]string
}

// plain has no character but * and ? that path.Match treats specially.
var plain = regexp.MustCompile(`^[-a-z0-9.:*?]+$`)

// MatchesName reports whether any of the patterns matches a whole name.
func MatchesName(patterns []lookup.NamePattern, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern lookup.NamePattern) bool {
		matches, _ := path.Match(string(pattern), name)
		return matches
	})
}

// selector is a compiled one. Nil matches everything.
type selector struct {
	path   *field.Path
	names  *lookup.NameSelector
	labels labels.Selector
}

// compileSelector repeats the schema's checks, so that nothing rests on kcp having made them.
func compileSelector(path *field.Path, in *lookup.Selector) (*selector, field.ErrorList) {
	if in == nil {
		return nil, nil
	}
	s := &selector{path: path, names: in.NameSelector, labels: labels.Everything()}
	errs := checkNames(path, in.NameSelector)
	if in.LabelSelector == nil {
		if in.NameSelector == nil {
			errs = append(errs, field.Required(path, "set nameSelector or labelSelector"))
		}
		return s, errs
	}

	path = path.Child("labelSelector")
	usual := &metav1.LabelSelector{MatchLabels: in.LabelSelector.MatchLabels}
	for _, r := range in.LabelSelector.MatchExpressions {
		usual.MatchExpressions = append(usual.MatchExpressions, metav1.LabelSelectorRequirement(r))
	}
	errs = append(errs, metavalidation.ValidateLabelSelector(usual, metavalidation.LabelSelectorValidationOptions{}, path)...)
	var err error
	s.labels, err = metav1.LabelSelectorAsSelector(usual)
	if err != nil && len(errs) == 0 {
		errs = append(errs, field.InternalError(path, err))
	} else if err == nil && s.labels.Empty() {
		errs = append(errs, field.Required(path, "set matchLabels or matchExpressions"))
	}
	return s, errs
}

func checkNames(path *field.Path, names *lookup.NameSelector) (errs field.ErrorList) {
	if names == nil {
		return nil
	}
	for list, patterns := range map[string][]lookup.NamePattern{"matchNames": names.MatchNames, "excludeNames": names.ExcludeNames} {
		for i, pattern := range patterns {
			if !plain.MatchString(string(pattern)) {
				errs = append(errs, field.Invalid(path.Child("nameSelector", list).Index(i), pattern, "must have only lower-case letters, digits, '-', '.', ':', '*' and '?'"))
			}
		}
	}
	return errs
}

func (s *selector) matchesName(subject Subject) bool {
	return s.names == nil || (MatchesName(s.names.MatchNames, subject.Name) && !s.excludes(subject))
}

// excludes also holds for a provider whose path is not confirmed, as that could be any.
func (s *selector) excludes(subject Subject) bool {
	return MatchesName(s.names.ExcludeNames, subject.Name) || (subject.Name == "" && len(s.names.ExcludeNames) > 0)
}

func (s *selector) matches(subject Subject) bool {
	return s == nil || s.matchesName(subject) && s.labels.Matches(labels.Set(subject.Labels))
}

// explain says why a subject does not match.
func (s *selector) explain(subject Subject) string {
	switch {
	case s.matchesName(subject):
		return fmt.Sprintf("%s.labelSelector wants %s, and the labels are {%s}", s.path, s.labels, labels.Set(subject.Labels))
	case subject.Name == "":
		return fmt.Sprintf("%s.nameSelector cannot match a path that is not confirmed", s.path)
	case s.excludes(subject):
		return fmt.Sprintf("%s.nameSelector.excludeNames leaves out %s", s.path, subject.Name)
	default:
		return fmt.Sprintf("%s.nameSelector has no name that matches %s", s.path, subject.Name)
	}
}
