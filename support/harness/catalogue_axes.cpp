// The catalogue's axes, and the walk over their combinations.

#include <algorithm>

#include "support/core/lists.h"
#include "support/harness/catalogue.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

template <class Item>
Axis axis_of(std::string key, const Choice<Item>& choice, const std::vector<Item>& known,
             const std::vector<Item>& usual) {
  AxisValues values;
  for (const Item item : choice.listed.empty() ? known : choice.listed) {
    const bool rare = choice.listed.empty() && !choice.all && !contains(usual, item);
    values.emplace_back(std::string(name_of(item)), !rare).rare = rare;
  }
  return {std::move(key), std::move(values)};
}

// In whole MiB, which suit every family's alignment.
std::uint64_t buffer_bytes(const MemorySize& memory, double percent, double buffers) {
  const double all = std::min(percent / 100 * static_cast<double>(memory.total),
                              static_cast<double>(memory.usable));
  return std::max(kMiB, static_cast<std::uint64_t>(all / buffers) / kMiB * kMiB);
}

// Null for a key, which is appended to the name instead.
std::string* fixed_part(CaseName& name, std::string_view key) {
  if (key == "operation") return &name.operation;
  if (key == "where") return &name.where;
  return key == "type" ? &name.type : nullptr;
}

}  // namespace

std::vector<Catalogue::Size> Catalogue::sizes(const SizeRange& range, const CaseName& outer) const {
  const Selection& selection = options_.selection;
  auto sizes = transformed(selection.sizes, [](std::uint64_t bytes) { return Size{bytes, true}; });
  const MemorySize& memory = outer.where == "host" ? job_.host_memory : job_.gpu_memory;
  for (const double percent : selection.size_percents)
    sizes.push_back({buffer_bytes(memory, percent, range.buffers), true});
  if (!sizes.empty()) return sizes;
  for (const std::uint64_t bytes : options_.sanitizer_mode ? range.awkward : range.all)
    sizes.push_back({bytes, options_.sanitizer_mode || contains(range.usual, bytes)});
  return sizes;
}

Axis Catalogue::where_axis() const { return {"where", AxisValues{job_.vendor, "host"}}; }

Axis Catalogue::type_axis(const std::vector<DataType>& known,
                          const std::vector<DataType>& usual) const {
  return axis_of("type", options_.selection.types, known, usual);
}

Axis Catalogue::op_axis() const {
  return axis_of("op", options_.selection.ops, enumerators<ReduceOp>(), {ReduceOp::sum});
}

Axis Catalogue::size_axis(SizeRange range) const {
  return {"bytes", [this, range = std::move(range)](const CaseName& outer) {
            AxisValues values;
            for (const auto [bytes, usual] : sizes(range, outer)) values.emplace_back(bytes, usual);
            return values;
          }};
}

// The walk changes one name in place: a filter is tried on tens of thousands of them.
struct Catalogue::Walk {
  const FamilySpec& family;
  const MakeFromName& make;
  CaseName name;
  std::vector<const AxisValue*> values;  // the present one of each axis
};

void Catalogue::declare(const FamilySpec& family, const MakeFromName& make) {
  Walk walk{family, make, family.name, std::vector<const AxisValue*>(family.axes.size())};
  walk_axes(walk, 0);
}

void Catalogue::walk_axes(Walk& walk, std::size_t depth) {
  if (depth == walk.family.axes.size()) return add_combination(walk);
  const Axis& axis = walk.family.axes[depth];
  if (on_progress_ && axis.key == "bytes") on_progress_();
  auto& keys = walk.name.keys;
  const std::size_t outer_keys = keys.size();
  std::string* part = fixed_part(walk.name, axis.key);
  for (const AxisValue& value : axis.values(walk.name)) {
    if (value.rare && options_.selection.filter.empty()) continue;
    walk.values[depth] = &value;
    if (part != nullptr) *part = value.text;
    if (part == nullptr && !value.text.empty()) keys.emplace_back(axis.key, value.text);
    for (const auto& key : value.further_keys) keys.push_back(key);
    walk_axes(walk, depth + 1);
    keys.resize(outer_keys);
  }
}

void Catalogue::add_combination(Walk& walk) {
  const auto stem = [](const CaseName& name) {
    return std::tie(name.operation, name.where, name.type);
  };
  if (offered_.empty() || stem(offered_.back()) != stem(walk.name)) offered_.push_back(walk.name);
  const std::string& groups = options_.selection.groups;
  const bool usual = std::ranges::all_of(walk.values, &AxisValue::usual);
  const bool may_soak = usual && options_.selection.soaks_ordinary_cases();  // under another name
  if (!may_soak &&
      !filter_.matches(groups.empty() ? walk.name.str()
                                      : CaseName(walk.name).with("groups", groups).str())) {
    return;
  }
  const FamilySpec& family = walk.family;
  CaseTraits traits = family.traits;
  traits.description = family.description;
  traits.quick = usual;
  for (std::size_t i = 0; i < family.axes.size(); ++i) {
    if (!walk.values[i]->rare) continue;
    traits.rare_where |= family.axes[i].key == "where";
    traits.rare_type |= family.axes[i].key == "type";
    traits.rare_op |= family.axes[i].key == "op";
  }
  if (family.adjust) family.adjust(walk.name, traits);
  add(walk.name, std::move(traits), [make = walk.make, name = walk.name] { return make(name); });
}

}  // namespace assay
