// What every part of the library shares. Each function gives a mixin, and their sum is a Pulumi YAML program.
//
// Mixins add hidden fields, which are rendered last. Each thing has a field of its own, because adding to one
// shared field takes a stack frame for every mixin. Pulumi YAML reads `$` in every string, so rendering
// doubles it. Until then a reference is text between two Unicode noncharacters, which no real text holds.
local opening = '﷐';
local closing = '﷑';
local expression(code) = opening + code + closing;

local renderText(text) =
  std.strReplace(std.strReplace(std.strReplace(text, '$', '$$'), opening, '${'), closing, '}');

// std.prune would also drop an empty block, which can have a meaning.
local withoutNulls(object) = { [name]: object[name] for name in std.objectFields(object) if object[name] != null };

local render(value) =
  if std.isString(value) then renderText(value)
  else if std.isArray(value) then [render(item) for item in value if item != null]
  else if std.isObject(value) then { [renderText(name)]: render(value[name]) for name in std.objectFields(withoutNulls(value)) }
  else value;

// Labels need only differ within one type, and may hold what an expression may not.
local keyOf(kind, label) =
  local isSafe(letter) = std.member('abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-', letter);
  assert std.isString(label) && label != '' : 'the label of a %s must be a string that is not empty' % kind.token;
  std.join('-', kind.path + [if std.all(std.map(isSafe, std.stringChars(label))) then label else std.md5(label)]);

// Nests the values by their paths.
local tree(entries, depth=0) =
  if entries != [] && std.length(entries[0].path) == depth + 1
  then { [entry.path[depth]]: entry.value for entry in entries }
  else {
    [name]: tree([entry for entry in entries if entry.path[depth] == name], depth + 1)
    for name in std.set([entry.path[depth] for entry in entries])
  };

local program = {
  local root = self,
  local section(prefix) = {
    [std.substr(field, std.length(prefix), std.length(field))]: root[field]
    for field in std.objectFieldsAll(root)
    if std.startsWith(field, prefix)
  },
  local declared(shape) = {
    [key]: all[key]
    for all in [section('_declared ')]
    for key in std.objectFields(all)
    if (
      assert 'shape' in all[key] : '%s is changed by a with... function, but no new() declares it' % key;
      all[key].shape == shape
    )
  },
  local optional(value) = if value == {} then null else value,

  _ref:: tree(std.objectValues(section('_ref '))),

  config: section('_config '),
  resources: {
    [key]: withoutNulls({
      type: entry.token,
      name: entry.label,
      properties: render(entry.inputs),
      options: optional(render(entry.options)),
    })
    for resources in [declared('resource')]
    for key in std.objectFields(resources)
    for entry in [resources[key]]
  },
  variables: {
    [key]: {
      'fn::invoke': withoutNulls({
        'function': entry.token,
        arguments: render(entry.inputs),
        options: optional(render(entry.options)),
      }),
    }
    for invokes in [declared('invoke')]
    for key in std.objectFields(invokes)
    for entry in [invokes[key]]
  },
  outputs: std.mapWithKey(function(_, value) render(value), section('_output ')),
};

local change(kind, label, entry) = program { ['_declared ' + keyOf(kind, label)]+:: entry };

local reference(kind, label) = {
  local key = keyOf(kind, label),
  // The resource itself, for dependsOn, parent and provider.
  resource:: expression(key),
  // An output, or a path such as 'networkInterfaces[0].networkIp'.
  get(path)::
    local output = std.split(std.split(path, '.')[0], '[')[0];
    assert std.member(kind.outputs + ['id', 'urn'], output) : '%s has no output %s' % [kind.token, output];
    // Pulumi YAML gives every component an empty id, so ComputeVm repeats its own as vmId.
    expression(key + '.' + (if path == 'id' && std.member(kind.outputs, 'vmId') then 'vmId' else path)),
};

local referable(path, value) = { ['_ref ' + std.join(' ', path)]:: { path: path, value: value } };

local declare(shape, kind, label, inputs, options) = change(kind, label, {
  isRepeated: 'shape' in super,
  assert !self.isRepeated : 'two of %s have the label %s' % [kind.token, label],
  shape: shape,
  token: kind.token,
  label: label,
  inputs+: inputs,
  options+: options,
}) + referable(kind.path + [label], reference(kind, label));

{
  withoutNulls:: withoutNulls,
  resource(kind, label, inputs, options):: declare('resource', kind, label, inputs, options),
  invoke(kind, label, inputs, options):: declare('invoke', kind, label, inputs, options),

  set(kind, label, name, value):: change(kind, label, { inputs+: { [name]: value } }),
  merge(kind, label, name, value):: change(kind, label, { inputs+: { [name]+: value } }),
  append(kind, label, name, value)::
    change(kind, label, { inputs+: { [name]+: if std.isArray(value) then value else [value] } }),
  mixOptions(kind, label, value):: change(kind, label, { options+: value }),

  // A key of the stack's configuration. Its value is $._ref.config.NAME.
  config(name, type='string', default=null, secret=false):: program {
    ['_config ' + name]:: withoutNulls({ type: type, default: render(default), secret: secret }),
  } + referable(['config', name], expression(name)),
  // An output of the stack.
  output(name, value):: program { ['_output ' + name]:: value },
  // A value that is encrypted in state.
  secret(value):: { 'fn::secret': value },
  // Any expression of Pulumi YAML, such as 'pulumi.stack'.
  expression:: expression,
}
