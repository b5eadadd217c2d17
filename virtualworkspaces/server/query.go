package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
)

// query is what a get, list or watch asks for.
type query struct {
	metainternalversion.ListOptions
	filter filter
	format format
}

func (r *resource) parseQuery(req *http.Request) (*query, error) {
	q := &query{filter: filter{labels.Everything(), fields.Everything()}}
	values := req.URL.Query()
	if err := metascheme.ParameterCodec.DecodeParameters(values, metav1.SchemeGroupVersion, &q.ListOptions); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if errs := metavalidation.ValidateListOptions(&q.ListOptions, true); len(errs) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	if q.LabelSelector != nil {
		q.filter.labels = q.LabelSelector
	}
	if q.FieldSelector != nil {
		q.filter.fields = q.FieldSelector
	}
	for _, requirement := range q.filter.fields.Requirements() {
		if !slices.Contains(r.fields, requirement.Field) {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("fieldSelector: %q is not supported; use one of %s", requirement.Field, strings.Join(r.fields, ", ")))
		}
	}

	var err error
	if q.format, err = negotiate(req.Header.Get("Accept"), q.Watch); err != nil {
		return nil, err
	}
	q.format.rows = metav1.IncludeObjectPolicy(values.Get("includeObject"))
	switch q.format.rows {
	case "", metav1.IncludeNone, metav1.IncludeMetadata, metav1.IncludeObject:
		return q, nil
	default:
		return nil, apierrors.NewBadRequest("includeObject: must be None, Metadata or Object")
	}
}

// pinned reports whether the query names a particular resourceVersion.
func (q *query) pinned() bool {
	return q.ResourceVersion != "" && q.ResourceVersion != "0"
}

// locate returns after how many events a history was at the query's
// resourceVersion, or at its end if the query names none.
func (q *query) locate(h history) (int, error) {
	if !q.pinned() {
		return len(h.events), nil
	}
	if v, err := strconv.ParseUint(q.ResourceVersion, 10, 64); err == nil {
		if n, ok := h.find(version(v)); ok {
			return n, nil
		}
	}
	return 0, errVersionExpired
}

var mediaTypes = []runtime.SerializerInfo{
	{MediaType: runtime.ContentTypeJSON, MediaTypeType: "application", MediaTypeSubType: "json"},
	{MediaType: runtime.ContentTypeYAML, MediaTypeType: "application", MediaTypeSubType: "yaml"},
}

var shapes = map[string]shape{"Table": shapeTable, "PartialObjectMetadata": shapeMetadata, "PartialObjectMetadataList": shapeMetadata}

func negotiate(accept string, streaming bool) (format, error) {
	offered := mediaTypes
	if streaming {
		offered = mediaTypes[:1]
	}
	options, ok := negotiation.NegotiateMediaTypeOptions(accept, offered, restrictions{negotiation.DefaultEndpointRestrictions})
	if !ok {
		var names []string
		for _, info := range offered {
			names = append(names, info.MediaType)
		}
		return format{}, negotiation.NewNotAcceptableError(names)
	}
	f := format{yaml: options.Accepted.MediaType == runtime.ContentTypeYAML}
	if options.Convert != nil {
		f.shape = shapes[options.Convert.Kind]
	}
	return f, nil
}

type restrictions struct {
	negotiation.EndpointRestrictions
}

func (restrictions) AllowsMediaTypeTransform(_, _ string, target *schema.GroupVersionKind) bool {
	if target == nil {
		return true
	}
	_, known := shapes[target.Kind]
	return known && target.GroupVersion() == metav1.SchemeGroupVersion
}
