package access

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// otherValue stands for every value that no selector names. It is not a valid label value.
const otherValue = "(other)"

// includes reports whether outer matches every object that inner does. Nil matches all objects, and an invalid selector none, as in kcp.
func includes(outer, inner *metav1.LabelSelector) bool {
	if outer == nil {
		return true
	}
	wide, validOuter := requirementsByKey(outer)
	narrow, validInner := requirementsByKey(inner)
	if !validOuter || !validInner {
		return !validInner
	}
	// Requirements on different keys are independent, and only the values that they name can tell objects apart.
	for key := range wide {
		samples := []labels.Set{{}, {key: otherValue}}
		for _, requirements := range []labels.Requirements{wide[key], narrow[key]} {
			for _, requirement := range requirements {
				for _, value := range requirement.ValuesUnsorted() {
					samples = append(samples, labels.Set{key: value})
				}
			}
		}
		for _, sample := range samples {
			if matches(narrow[key], sample) && !matches(wide[key], sample) {
				return false
			}
		}
	}
	return true
}

func requirementsByKey(selector *metav1.LabelSelector) (byKey map[string]labels.Requirements, valid bool) {
	if selector == nil {
		return nil, true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, false
	}
	requirements, _ := parsed.Requirements()
	byKey = map[string]labels.Requirements{}
	for _, requirement := range requirements {
		byKey[requirement.Key()] = append(byKey[requirement.Key()], requirement)
	}
	return byKey, true
}

func matches(requirements labels.Requirements, set labels.Set) bool {
	for _, requirement := range requirements {
		if !requirement.Matches(set) {
			return false
		}
	}
	return true
}
