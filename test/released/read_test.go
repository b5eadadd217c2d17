package released_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// addGo adds the exported declarations in apis/, apart from the generated ones.
func (a api) addGo(checkout fs.FS) error {
	files, _ := fs.Glob(checkout, "apis/*/*/*.go")
	for _, name := range files {
		source, readErr := fs.ReadFile(checkout, name)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
		if err := cmp.Or(readErr, err); err != nil {
			return err
		}
		if ast.IsGenerated(file) || strings.HasSuffix(name, "_test.go") {
			continue
		}
		ast.FileExports(file)
		prefix := path.Dir(name) + "."
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				owner := ""
				if node.Recv != nil {
					owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "."
				}
				a[prefix+owner+node.Name.Name] = []string{types.ExprString(node.Type)}
			case *ast.TypeSpec:
				a.addType(prefix+node.Name.Name, node.Type)
			case *ast.ValueSpec:
				for i, name := range node.Names {
					a[prefix+name.Name] = []string{"value"}
					if i < len(node.Values) {
						if literal, ok := node.Values[i].(*ast.BasicLit); ok {
							a[prefix+name.Name] = []string{strconv.Quote(literal.Value)}
						}
					}
				}
			}
		}
	}
	return nil
}

func (a api) addType(name string, definition ast.Expr) {
	fields, isStruct := definition.(*ast.StructType)
	if !isStruct {
		a[name] = []string{types.ExprString(definition)}
		return
	}
	a[name] = []string{"struct"}
	for _, field := range fields.Fields.List {
		kind := types.ExprString(field.Type)
		if len(field.Names) == 0 {
			a[name+"."+kind] = []string{"embedded"}
		}
		for _, member := range field.Names {
			a[name+"."+member.Name] = []string{kind}
		}
	}
}

func (a api) addSchemas(checkout fs.FS) error {
	files, _ := fs.Glob(checkout, "config/kcp/*/schemas/*.yaml")
	for _, name := range files {
		var schema apisv1alpha1.APIResourceSchema
		text, err := fs.ReadFile(checkout, name)
		if err := cmp.Or(err, yaml.Unmarshal(text, &schema)); err != nil {
			return err
		}
		for _, version := range schema.Spec.Versions {
			root, err := version.GetSchema()
			if err != nil {
				return err
			}
			kind := schema.Spec.Names.Kind + "/" + version.Name
			a[kind+" is served as"] = []string{fmt.Sprintf("%s.%s %s %t", schema.Spec.Names.Plural, schema.Spec.Group, schema.Spec.Scope, version.Served)}
			a.addField(kind, root)
		}
	}
	return nil
}

func (a api) addField(name string, s *apiextensionsv1.JSONSchemaProps) {
	facts := []string{cmp.Or(s.Type, "any")}
	if ptr.Deref(s.XPreserveUnknownFields, false) {
		facts[0] += " with unknown fields"
	}
	restrict := func(keyword string, value any) {
		if v := reflect.ValueOf(value); !v.IsZero() {
			facts = append(facts, keyword+"="+strings.Join(strings.Fields(fmt.Sprint(reflect.Indirect(v))), " "))
		}
	}
	var enum []string
	for _, value := range s.Enum {
		enum = append(enum, string(value.Raw))
	}
	for keyword, value := range map[string]any{
		"enum": strings.Join(enum, ","), "pattern": s.Pattern, "format": s.Format, "maximum": s.Maximum, "minimum": s.Minimum,
		"maxLength": s.MaxLength, "minLength": s.MinLength, "maxItems": s.MaxItems, "minItems": s.MinItems, "maxProperties": s.MaxProperties,
	} {
		restrict(keyword, value)
	}
	for _, key := range s.Required {
		restrict("required", key)
	}
	for _, validation := range s.XValidations {
		restrict("rule", validation.Rule)
	}
	slices.Sort(facts[1:])
	a[name] = facts

	for key, property := range s.Properties {
		a.addField(name+"."+key, &property)
	}
	if s.Items != nil {
		a.addField(name+"[]", s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		a.addField(name+".*", s.AdditionalProperties.Schema)
	}
}
