// Package budget says how much of a service one workspace's objects may take.
//
// A budget goes by age, and counts nothing that Souk writes because an object is over it. So all replicas reach the same verdict, and it does not flap.
package budget

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Limit bounds a number of objects, and their size as JSON.
type Limit struct {
	Count Count
	Size  Size
}

// Allows reports whether so many objects, of that size together, are within the limit.
func (l Limit) Allows(count, size int) bool { return count <= int(l.Count) && size <= int(l.Size) }

// OldestFirst orders objects by age, and then by name. It is the order in which they use up a limit.
func OldestFirst[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// Count is a flag's value for a number of objects.
type Count int

// Set takes a whole number above 0.
func (c *Count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("must be a whole number above 0")
	}
	*c = Count(n)
	return nil
}

func (c Count) String() string { return strconv.Itoa(int(c)) }

// Type names the value in a flag's help.
func (Count) Type() string { return "int" }

// Size is a flag's value for a number of bytes.
type Size int

// Set takes a Kubernetes quantity. Its lower bound catches one that lacks its unit.
func (s *Size) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	size, whole := quantity.AsInt64()
	if err != nil || !whole || size < 1<<10 {
		return errors.New("must be a size of at least 1Ki, such as 16Mi")
	}
	*s = Size(size)
	return nil
}

func (s Size) String() string { return resource.NewQuantity(int64(s), resource.BinarySI).String() }

// Type names the value in a flag's help.
func (Size) Type() string { return "size" }

// SizeOf returns the length as JSON of the metadata that an object's author can write, and of some of its parts.
func SizeOf(obj metav1.Object, parts ...any) int {
	// They came from JSON.
	data, _ := json.Marshal(append(parts, obj.GetLabels(), obj.GetAnnotations(), obj.GetFinalizers(), obj.GetOwnerReferences()))
	return len(data)
}

// StubKey is the annotation of a stub, which is what is kept of an object that there is no room for. It holds the
// whole object's size. It is no valid key, so it cannot come from kcp.
const StubKey = "(size)"

// IsStub reports whether an object has lost its large parts.
func IsStub(obj metav1.Object) bool { return obj.GetAnnotations()[StubKey] != "" }
