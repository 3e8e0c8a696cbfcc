package expect

import (
	"errors"
	"maps"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

const (
	callType = "Call"
	celCost  = 1_000_000
)

var celEnv = sync.OnceValues(func() (*cel.Env, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	return cel.NewEnv(
		cel.CustomTypeProvider(callTypes{registry}),
		cel.Variable("calls", cel.ListType(cel.ObjectType(callType))),
		cel.Variable("reply", cel.StringType),
		cel.Variable("files", cel.MapType(cel.StringType, cel.StringType)),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
	)
})

// callTypes declares the fields of a call, so that a mistyped one is found at
// load. The values are plain maps.
type callTypes struct{ types.Provider }

func (p callTypes) FindStructType(name string) (*types.Type, bool) {
	if name != callType {
		return p.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (p callTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	switch {
	case name == callType && field == "name":
		return &types.FieldType{Type: types.StringType}, true
	case name == callType && field == "args":
		return &types.FieldType{Type: types.NewMapType(types.StringType, types.DynType)}, true
	}
	return p.Provider.FindStructFieldType(name, field)
}

func (s *Set) addCEL(n yamlfile.Node) error {
	source, err := n.Text()
	if err != nil {
		return err
	}
	program, err := compileCEL(source)
	if err != nil {
		return n.Errorf("bad cel: %w; it can use calls (each with name and args), reply and files", err)
	}
	s.Wants = append(s.Wants, "This expression over the agent's calls, reply and files is true: "+clip.Line(source, 1000))
	s.finals = append(s.finals, func(r Record, calls []call) string {
		switch out, _, err := program.Eval(celVariables(r, calls)); {
		case err != nil:
			return failure("`"+r.brief(source, 100)+"`", "it had no value: "+r.brief(err.Error(), 80))
		case out != types.True:
			return failure("`"+r.brief(source, 100)+"`", "it was false")
		}
		return ""
	})
	return nil
}

func compileCEL(source string) (cel.Program, error) {
	env, err := celEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	if !ast.OutputType().IsAssignableType(cel.BoolType) {
		return nil, errors.New("it gives " + ast.OutputType().String() + ", not true or false")
	}
	return env.Program(ast, cel.CostLimit(celCost), cel.EvalOptions(cel.OptOptimize))
}

func celVariables(r Record, calls []call) map[string]any {
	list := make([]any, len(calls))
	for i, c := range calls {
		if c.shell {
			c.name = RunCommand
		}
		list[i] = map[string]any{"name": c.name, "args": native(c.args)}
	}
	files := map[string]string{}
	maps.Copy(files, r.Initial)
	for _, change := range r.Changes {
		delete(files, change.Path)
		if content, err := r.Read(change.Path); err == nil {
			files[change.Path] = content
		}
	}
	return map[string]any{"calls": list, "reply": replyIn(r.Turns), "files": files}
}
