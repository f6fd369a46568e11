#include "Tuner.h"

#include "Trials.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <forward_list>
#include <limits>

namespace tile {

/// A launch whose arguments are being completed.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small vector cannot outgrow it.
class Tuner::Call {
public:
  Call(const Tuner &tuner, const GridFunction &grid, std::span<const Argument> given,
       const Placement &placement)
      : grid(grid), placement(placement), arguments(given.begin(), given.end()), tuner(tuner),
        positions(tuner.names.size(), absent) {
    const BoundArguments bound(*tuner.variants->source, given);
    const size_t count = bound.kernel.parameters.size();
    for (size_t i = 0; i < count; ++i)
      if (bound.has(i))
        positions[i] = &bound[i] - given.data();
    for (size_t i = 0; i < given.size(); ++i)
      if (!given[i].name.empty() && isLaunchOption(given[i].name))
        positions[tuner.findPlace(given[i].name)] = i;
  }

  bool has(size_t place) const { return positions[place] != absent; }
  /// The argument, or else the default, or else null.
  const Argument *find(size_t place) const {
    const VariantTable &table = *tuner.variants;
    if (has(place))
      return &arguments[positions[place]];
    return place < table.defaults.size() && table.source->parameters[place].defaultValue
               ? &table.defaults[place]
               : nullptr;
  }

  /// What is already given stays.
  void offer(size_t place, Argument value) {
    if (has(place))
      return;
    positions[place] = arguments.size();
    arguments.push_back(arg(tuner.names[place]) = value);
  }
  void offer(const std::vector<std::pair<size_t, Argument>> &config) {
    for (const auto &[place, value] : config)
      offer(place, value);
  }

  Backend &device() const {
    for (const Argument &argument : arguments)
      if (argument.backend)
        return *argument.backend;
    return placement.device.value_or(Device::automatic()).backend();
  }

  /// Refuses a call that lacks what only host code could have set.
  void check() const {
    std::string missing;
    for (size_t i = 0; i < tuner.variants->defaults.size() && !needsHost.empty(); ++i)
      if (!has(i) && (!find(i) || std::ranges::count(unsettled, i)))
        missing += (missing.empty() ? "" : ", ") + tuner.names[i];
    if (!missing.empty())
      throw Error("kernel '" + tuner.variants->source->name + "' needs values for " + missing +
                  ", since its decorators need host code: " + needsHost);
  }

  std::span<const Argument> list() const { return {arguments.data(), arguments.size()}; }

  const GridFunction &grid;
  const Placement &placement;
  boost::container::small_vector<Argument, 48> arguments;
  /// What the arguments from C++ heuristics refer to.
  std::forward_list<std::shared_ptr<const Constant>> constants;
  /// Why a decorator was passed over, and the parameters that it is known to set.
  std::string needsHost;
  std::vector<size_t> unsettled;

private:
  static constexpr uint16_t absent = std::numeric_limits<uint16_t>::max();

  const Tuner &tuner;
  boost::container::small_vector<uint16_t, 64> positions;
};

Tuner::Tuner(std::shared_ptr<VariantTable> table, std::vector<Decorator> all)
    : decorators(std::move(all)), variants(std::move(table)),
      names(variants->source->parameterNames) {
  names.insert(names.end(), launchOptions.begin(), launchOptions.end());
  for (const Decorator &decorator : decorators) {
    Places &own = places.emplace_back();
    for (const Decorator::Rule &rule : decorator.heuristics)
      own.heuristics.push_back(findPlace(rule.name));
    // As in Triton, a key may name what is no parameter.
    for (const std::string &name : decorator.autotune.key)
      if (std::ranges::count(names, name))
        own.key.push_back(findPlace(name));
    for (const Config &config : decorator.autotune.configs) {
      own.configs.emplace_back();
      for (const auto &[name, value] : config) {
        own.configs.back().emplace_back(findPlace(name), Argument::of(value));
        if (!std::ranges::count(own.tuned, findPlace(name)))
          own.tuned.push_back(findPlace(name));
      }
    }
  }
}

size_t Tuner::findPlace(std::string_view name) const {
  const size_t place = std::ranges::find(names, name) - names.begin();
  if (place == names.size())
    throw Error("kernel '" + variants->source->name + "' has no parameter '" + std::string(name) +
                "' for a config or a heuristic to set");
  return place;
}

void Tuner::launch(const GridFunction &grid, std::span<const Argument> arguments,
                   const Placement &placement) {
  Call call(*this, grid, arguments, placement);
  complete(call, 0);
  variants->launch(grid, call.list(), placement);
}

void Tuner::complete(Call &call, size_t first) {
  for (size_t i = first; i < decorators.size(); ++i) {
    if (call.needsHost.empty())
      call.needsHost = decorators[i].needsHost;
    applyHeuristics(call, i);
    // A caller who gives all the constants wants no tuning, not even of the launch options.
    const std::vector<size_t> &tuned = places[i].tuned;
    auto isParameter = [&](size_t place) { return place < variants->defaults.size(); };
    const bool setsParameters = std::ranges::any_of(tuned, isParameter);
    if (std::ranges::any_of(tuned, [&](size_t place) {
          return !call.has(place) && isParameter(place) == setsParameters;
        }))
      call.offer(places[i].configs[chooseConfig(call, i)]);
  }
  call.check();
}

void Tuner::applyHeuristics(Call &call, size_t index) const {
  const Decorator &decorator = decorators[index];
  for (size_t i = 0; i < decorator.heuristics.size(); ++i) {
    const Decorator::Rule &rule = decorator.heuristics[i];
    const size_t place = places[index].heuristics[i];
    if (call.has(place))
      continue;
    std::array<const Argument *, maxParameters> values;
    for (size_t parameter = 0; parameter < variants->defaults.size(); ++parameter)
      values[parameter] = call.find(parameter);
    const Meta meta(variants->source->parameterNames, values.data());
    try {
      if (rule.function)
        call.offer(place, Argument::of(*call.constants.emplace_front(
                              std::make_shared<Constant>(rule.function(meta)))));
      else
        call.offer(place, decorator.formula.evaluate(rule.node, meta));
    } catch (const Formula::NeedsHost &failure) {
      call.needsHost = call.needsHost.empty() ? failure.why : call.needsHost;
      call.unsettled.push_back(place);
    } catch (const Error &error) {
      // It may only have read what host code should have set.
      if (call.needsHost.empty())
        throw Error("the heuristic for '" + rule.name + "' of kernel '" + variants->source->name +
                    "' fails: " + error.what());
      call.unsettled.push_back(place);
    }
  }
}

size_t Tuner::chooseConfig(const Call &call, size_t decorator) {
  const Places &own = places[decorator];
  Backend &device = call.device();
  if (own.configs.size() == 1)
    return 0;

  boost::container::small_vector<uint64_t, 64> words = {decorator,
                                                        std::bit_cast<uint64_t>(&device)};
  for (size_t place = 0; place < variants->defaults.size(); ++place)
    if (const Argument *value = call.find(place); value && value->isMemory())
      words.push_back(place << 8 | static_cast<uint64_t>(value->dtype));
  for (const std::vector<size_t> *list : {&own.key, &own.tuned})
    for (size_t place : *list)
      if (const Argument *value = call.find(place); value && !value->isMemory())
        words.insert(
            words.end(),
            {place << 8 | 0x80 | static_cast<uint64_t>(value->kind),
             value->text.empty() ? value->bits : std::hash<std::string_view>()(value->text)});
  const std::string_view key(reinterpret_cast<const char *>(words.data()),
                             words.size() * sizeof(words[0]));
  auto findChosen = [&]() -> std::optional<size_t> {
    const std::shared_lock lock(chosenMutex);
    const auto found = chosen.find(key);
    return found == chosen.end() ? std::nullopt : std::optional(found->second);
  };
  if (const std::optional<size_t> known = findChosen())
    return *known;

  const std::string storedKey = spellKey(call, decorator, device);
  std::optional<size_t> best = variants->source->recallTuning(storedKey);
  if (!best || *best >= own.configs.size()) {
    std::vector<Call> candidates(own.configs.size(), call);
    Trials trials(*variants, call.grid, call.placement);
    for (size_t i = 0; i < candidates.size(); ++i)
      trials.add([&, i] {
        candidates[i].offer(own.configs[i]);
        complete(candidates[i], decorator + 1);
        return candidates[i].list();
      });
    const Trials::Result result = trials.run(device);
    if (result.basis == Trials::Postponed)
      return result.best;
    best = result.best;
    if (result.basis == Trials::Timed)
      variants->source->keepTuning(storedKey, result.best);
  }
  const std::scoped_lock lock(chosenMutex);
  return chosen.try_emplace(std::string(key), *best).first->second;
}

std::string Tuner::spellKey(const Call &call, size_t decorator, Backend &device) const {
  // FNV-1a, which later releases can repeat. A bundle must not use one list's result for another.
  uint64_t digest = 0xcbf29ce484222325;
  for (const Config &config : decorators[decorator].autotune.configs)
    for (const auto &[name, value] : config)
      for (char c : name + "=" + toString(value) + ",")
        digest = (digest ^ static_cast<uint8_t>(c)) * 0x100000001b3;

  std::string text = "configs " + std::to_string(digest) + " on " + device.model();
  for (size_t place = 0; place < names.size(); ++place) {
    const Argument *value = call.find(place);
    if (value && value->isMemory())
      text += ", " + names[place] + "=*" + std::string(nameOf(value->dtype));
    else if (value && std::ranges::count(places[decorator].key, place) +
                          std::ranges::count(places[decorator].tuned, place))
      text += ", " + names[place] + "=" + toString(value->toConstant());
  }
  return text;
}

} // namespace tile
