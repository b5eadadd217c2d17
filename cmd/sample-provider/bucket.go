package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Bucket has the fields of its CRD. In a project of your own, kubebuilder generates the CRD and the methods from it.
type Bucket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Region  string `json:"region,omitempty"`
		SizeGiB int32  `json:"sizeGiB,omitempty"`
	} `json:"spec"`
	Status struct {
		SecretName string             `json:"secretName,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// BucketList is a list of Buckets.
type BucketList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Bucket `json:"items"`
}

// DeepCopyObject makes a Bucket a runtime.Object.
func (b *Bucket) DeepCopyObject() runtime.Object {
	out := *b
	out.ObjectMeta, out.Status.Conditions = *b.DeepCopy(), slices.Clone(b.Status.Conditions)
	return &out
}

// DeepCopyObject makes a BucketList a runtime.Object.
func (l *BucketList) DeepCopyObject() runtime.Object {
	out := &BucketList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, bucket := range l.Items {
		out.Items = append(out.Items, *bucket.DeepCopyObject().(*Bucket))
	}
	return out
}

func addBucketTo(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "storage.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Bucket{}, &BucketList{})
	metav1.AddToGroupVersion(scheme, version)
}
