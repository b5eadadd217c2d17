package module

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/library"
)

// editCost is what a call of move, set or unset costs of celconfig.PerCallLimit, as each copies the settings.
const editCost = 1000

var settingsType = cel.MapType(cel.StringType, cel.DynType)

// edits are methods of the settings that take a dotted key first.
var edits = []struct {
	name   string
	second *cel.Type
	apply  func(settings Values, key string, second any) Values
}{
	{"set", cel.DynType, With},
	{"unset", nil, With},
	{"move", cel.StringType, func(settings Values, from string, to any) Values {
		if value := Get(settings, from); value != nil {
			return With(With(settings, from, nil), Text(to), value)
		}
		return settings
	}},
}

var migrationEnv = sync.OnceValues(func() (*cel.Env, error) {
	opts := []cel.EnvOption{cel.Variable("settings", settingsType), cel.OptionalTypes(), ext.Strings(ext.StringsVersion(2)), ext.Lists(ext.ListsVersion(3)), ext.TwoVarComprehensions()}
	for _, edit := range edits {
		args := []*cel.Type{settingsType, cel.StringType}
		if edit.second != nil {
			args = append(args, edit.second)
		}
		opts = append(opts, cel.Function(edit.name, cel.MemberOverload(edit.name, args, settingsType, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			var plain [3]any
			for i, arg := range args {
				var err error
				if plain[i], err = toPlain(arg, new(MaxSettingsSize)); err != nil {
					return types.WrapErr(err)
				}
			}
			return types.DefaultTypeAdapter.NativeToValue(edit.apply(plain[0].(Values), plain[1].(string), plain[2]))
		}))))
	}
	return cel.NewEnv(opts...)
})

// compileMigration takes an expression that may cost as much as one rule of a CustomResourceDefinition.
func compileMigration(expression string) (cel.Program, error) {
	env, err := migrationEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if kind := ast.OutputType().Kind(); kind != types.MapKind && kind != types.DynKind {
		return nil, fmt.Errorf("must give the new settings, and not a value of type %s", ast.OutputType())
	}
	opts := []cel.ProgramOption{cel.CostTracking(&library.CostEstimator{}), cel.CostLimit(celconfig.PerCallLimit), cel.InterruptCheckFrequency(celconfig.CheckFrequency)}
	for _, edit := range edits {
		opts = append(opts, cel.CostTrackerOptions(interpreter.OverloadCostTracker(edit.name, func([]ref.Val, ref.Val) *uint64 { return new(uint64(editCost)) })))
	}
	return env.Program(ast, opts...)
}

func runMigration(ctx context.Context, program cel.Program, settings Values) (Values, error) {
	if program == nil {
		return settings, nil
	}
	result, _, err := program.ContextEval(ctx, map[string]any{"settings": settings})
	if err != nil {
		return nil, err
	}
	plain, err := toPlain(result, new(MaxSettingsSize))
	if err != nil {
		return nil, err
	}
	next, ok := plain.(Values)
	if !ok {
		return nil, fmt.Errorf("it gives a value of type %s, and not the new settings", result.Type().TypeName())
	}
	if len(toJSON(next)) > MaxSettingsSize {
		return nil, errTooLarge
	}
	return withoutNulls(next), nil
}

// toPlain converts to what JSON decodes to. Unlike CEL's own conversion, it keeps
// every digit of an integer, and stops when the result has used up its room.
func toPlain(value ref.Val, room *int) (any, error) {
	text, _ := value.(types.String)
	*room -= 1 + len(text)
	if *room < 0 {
		return nil, errTooLarge
	}
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case *types.Optional:
		if !value.HasValue() {
			return nil, nil
		}
		return toPlain(value.GetValue(), room)
	case types.Bool, types.Int, types.String:
		return value.Value(), nil
	case types.Double:
		if number := float64(value); !math.IsInf(number, 0) && !math.IsNaN(number) {
			return number, nil
		}
		return nil, errors.New("a setting must be a finite number")
	case traits.Mapper:
		return toPlainObject(value, room)
	case traits.Lister:
		items := []any{}
		for it := value.Iterator(); it.HasNext() == types.True; {
			item, err := toPlain(it.Next(), room)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
	return nil, fmt.Errorf("a setting cannot be of type %s; convert it with string() or int()", value.Type().TypeName())
}

func toPlainObject(value traits.Mapper, room *int) (Values, error) {
	object := Values{}
	for it := value.Iterator(); it.HasNext() == types.True; {
		key, isString := it.Next().(types.String)
		if !isString {
			return nil, errors.New("the keys of settings must be strings")
		}
		*room -= len(key)
		var err error
		if object[string(key)], err = toPlain(value.Get(key), room); err != nil {
			return nil, err
		}
	}
	return object, nil
}
