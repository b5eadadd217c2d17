// Package kcpapi reads and writes APIExports and APIBindings in either version of kcp's API.
package kcpapi

import (
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Version is a version of the group apis.kcp.io.
type Version string

const (
	// V1alpha1 is all that kcp v0.26 serves. Its claims grant every verb.
	V1alpha1 Version = "v1alpha1"
	// V1alpha2 adds verbs and label selectors to claims.
	V1alpha2 Version = "v1alpha2"
)

// Detect returns the newest version that the workspace behind cfg serves.
func Detect(cfg *rest.Config) (Version, error) {
	c, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return "", err
	}
	groups, err := c.ServerGroups()
	if err != nil {
		return "", fmt.Errorf("reach kcp at %s: %w", cfg.Host, err)
	}
	for _, group := range groups.Groups {
		if group.Name != apisv1alpha1.SchemeGroupVersion.Group {
			continue
		}
		for _, v := range group.Versions {
			if Version(v.Version) == V1alpha2 {
				return V1alpha2, nil
			}
		}
		return V1alpha1, nil
	}
	return "", fmt.Errorf("%s serves no apis.kcp.io: the kubeconfig's server must be a kcp workspace, such as https://HOST/clusters/root", cfg.Host)
}

// NewExport returns an empty APIExport of this version.
func (v Version) NewExport() client.Object {
	if v == V1alpha2 {
		return &apisv1alpha2.APIExport{}
	}
	return &apisv1alpha1.APIExport{}
}

// NewExportList returns an empty APIExportList of this version.
func (v Version) NewExportList() client.ObjectList {
	if v == V1alpha2 {
		return &apisv1alpha2.APIExportList{}
	}
	return &apisv1alpha1.APIExportList{}
}

// NewBinding returns an empty APIBinding of this version.
func (v Version) NewBinding() client.Object {
	if v == V1alpha2 {
		return &apisv1alpha2.APIBinding{}
	}
	return &apisv1alpha1.APIBinding{}
}

// NewBindingList returns an empty APIBindingList of this version.
func (v Version) NewBindingList() client.ObjectList {
	if v == V1alpha2 {
		return &apisv1alpha2.APIBindingList{}
	}
	return &apisv1alpha1.APIBindingList{}
}
