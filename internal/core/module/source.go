package module

import (
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// checkSource demands one exact chart, so that no workload changes unless an object does.
func checkSource(path *field.Path, source modules.ChartSource) field.ErrorList {
	u, err := url.Parse(source.URI)
	var problem *field.Error
	switch {
	case err != nil || u.Host == "" || !slices.Contains([]string{"oci", "http", "https", "builtin"}, u.Scheme):
		problem = field.Invalid(path.Child("uri"), field.OmitValueType{}, "must be of the form oci://HOST/PATH/CHART:VERSION or https://HOST/PATH")
	case u.Scheme == "builtin" && source != (modules.ChartSource{URI: "builtin://" + u.Host}):
		problem = field.Invalid(path.Child("uri"), field.OmitValueType{}, "a chart that comes with Souk has only a name, as in builtin://souk-ui")
	case u.User != nil:
		problem = field.Invalid(path.Child("uri"), field.OmitValueType{}, "must hold no user or password, as it is shown in status and logs")
	case u.Scheme == "oci" && source.Name != "":
		problem = field.Forbidden(path.Child("name"), "an OCI chart's name is the end of its uri")
	case u.Scheme == "oci" && strings.ContainsAny(u.Path, ":@") == (source.Version != ""):
		problem = field.Invalid(path.Child("version"), source.Version, "give the chart's version either here or at the end of uri")
	case u.Scheme != "oci" && (source.Name == "") != (source.Version == ""):
		problem = field.Invalid(path.Child("version"), source.Version, "give both name and version for a Helm repository, and neither for a chart's archive")
	case u.Scheme != "oci" && source.PlainHTTP:
		problem = field.Forbidden(path.Child("plainHTTP"), "this is only for oci://")
	default:
		return nil
	}
	return field.ErrorList{problem}
}
