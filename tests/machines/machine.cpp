#include "tests/machines/machine.h"

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay::test {
namespace {

using Json = nlohmann::json;
namespace fs = std::filesystem;

constexpr const char* kRootComplex = "sys/devices/pci0000:00";
constexpr const char* kBridge = "0x060400";

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// A bridge's configuration space, with ACS as the second of its extended capabilities.
std::string config_with_acs(bool redirects) {
  std::string config(4095, '\0');
  config.replace(0x100, 4, "\x01\x00\x81\x14", 4);
  config.replace(
      0x148, 8, redirects ? "\x0d\x00\x01\x00\x5f\x00\x1d\x00" : "\x0d\x00\x01\x00\x5f\x00\x01\x00",
      8);
  return config;
}

}  // namespace

Machine::Machine(const Json& description) : description_(description) {
  root_.write("proc/cpuinfo",
              description.value("virtual", false) ? "flags\t: fpu hypervisor" : "flags\t: fpu");
  root_.write("proc/uptime", "100000.00 1.00");
  root_.write("proc/self/limits", "Max locked memory         unlimited            unlimited");
  root_.write("proc/driver/nvidia/version",
              "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64");
  root_.write("sys/module/nvidia/version", "580.105.08");
  root_.write("dev/nvidiactl", "");
  root_.write("dev/kmsg", "4,700,9000000,-;NVRM: loading NVIDIA UNIX Open Kernel Module");

  const int per_switch = description.value("gpus_per_switch", 0);
  std::vector<std::string> switches;
  for (int gpu = 0; gpu < description.at("gpus"); ++gpu) {
    if (per_switch > 0 && gpu % per_switch == 0) {
      const Json& uplink = description.at("uplink");
      switches.push_back(add_device(add_device(kRootComplex, uplink, kBridge), uplink, kBridge));
    }
    if (per_switch > 0) places_[fmt::format("uplink{}", gpu)] = switches.back();
    add_gpu(gpu, per_switch > 0 ? switches.back() : kRootComplex);
  }
  for (const Json& ports : description.value("ports", Json::array())) add_ports(ports, switches);
  change(description);
}

void Machine::link(const std::string& name, const std::string& target) const {
  const fs::path root = root_.root();
  fs::create_directories((root / name).parent_path());
  fs::create_symlink(root / target, root / name);
}

// `link` is GT/s and lanes.
std::string Machine::add_device(const std::string& parent, const Json& link, const char* type) {
  const std::string bus_id = fmt::format("0000:{:02x}:00.0", ++buses_);
  std::string folder = parent + "/" + bus_id;
  root_.write(folder + "/class", type);
  root_.write(folder + "/config", config_with_acs(description_.value("virtual", false)));
  for (const char* which : {"current", "max"}) {
    root_.write(fmt::format("{}/{}_link_speed", folder, which),
                text_of(link.at(0)) + ".0 GT/s PCIe");
    root_.write(fmt::format("{}/{}_link_width", folder, which), text_of(link.at(1)));
  }
  this->link("sys/bus/pci/devices/" + bus_id, folder);
  return folder;
}

void Machine::add_gpu(int number, const std::string& parent) {
  const Json slots = description_.value("slots", Json::object());
  const Json slot = slots.value(std::to_string(number), description_.value("slot", Json()));
  const std::string port = slot.is_null() ? parent : add_device(parent, slot, kBridge);
  const std::string folder = add_device(port, Json{32, 16}, "0x030200");
  const std::string bus_id = fs::path(folder).filename();
  places_[fmt::format("slot{}", number)] = port;
  places_[fmt::format("gpu{}", number)] = folder;
  places_[fmt::format("bus{}", number)] = bus_id.substr(0, bus_id.find('.'));
  root_.write(folder + "/vendor", "0x10de");
  root_.write(folder + "/iommu_group/type",
              description_.value("virtual", false) ? "DMA-FQ" : "identity");
  link(folder + "/driver", "sys/bus/pci/drivers/nvidia");
  root_.write("proc/driver/nvidia/gpus/" + bus_id + "/information",
              fmt::format("Device Minor: \t {}", number));
  const Json own = description_.value("own_gpus", Json());
  if (!own.is_null() && std::count(own.begin(), own.end(), number) == 0)
    return nvml_.set("handle", "!4", {bus_id});
  root_.write(fmt::format("dev/nvidia{}", number), "");
  nvml_.set("index", std::to_string(number), {bus_id});
  nvml_.set("uuid", fmt::format("GPU-{}", own_gpus_.size()), {bus_id});
  own_gpus_.push_back(bus_id);
}

void Machine::add_ports(const Json& ports, const std::vector<std::string>& switches) {
  const std::string at = ports.value("at", "cpu");
  const Json link = ports.value("link", Json{32, 16});
  const bool is_cabled = ports.value("cabled", true);
  std::string device;
  for (std::size_t i = 0; i < ports.at("count"); ++i) {
    const std::string parent = at == "gpus" ? switches.at(i % switches.size()) : kRootComplex;
    if (at != "one card" || i == 0)
      device = add_device(add_device(parent, link, kBridge), link, "0x020700");
    const std::string name = text_of(ports.at("name")) + std::to_string(i);
    const std::string adapter = "sys/class/infiniband/" + name;
    const std::string port = places_[name] = adapter + "/ports/1";
    this->link(adapter + "/device", device);
    root_.write(adapter + "/board_id", ports.value("board", "MT_0000000838"));
    root_.write(port + "/link_layer", ports.value("link_layer", "InfiniBand"));
    root_.write(port + "/state", is_cabled ? "4: ACTIVE" : "1: DOWN");
    root_.write(port + "/phys_state", is_cabled ? "5: LinkUp" : "2: Polling");
    root_.write(port + "/rate",
                is_cabled ? text_of(ports.at("Gbps")) + " Gb/sec (4X)" : "10 Gb/sec (4X SDR)");
    const bool is_efa = ports.value("link_layer", "") == "Unknown";
    root_.write(port + (is_efa ? "/hw_counters/rx_pkts" : "/counters/port_rcv_packets"),
                is_cabled ? "317548" : "0");
    for (const char* counter : {"counters/link_downed", "counters/symbol_error"})
      root_.write(port + "/" + (is_efa ? "hw_counters/rx_drops" : counter), "0");
  }
}

void Machine::change(const Json& fault) {
  const bool is_during = fault.value("during", false);
  if (is_during) during_.write("begun", "");
  const Json nvml = fault.value("nvml", Json::object());
  for (const auto& [gpu, values] : nvml.items()) {
    const FakeNvml::Where where{gpu == "*" ? gpu : places_.at("bus" + gpu) + ".0",
                                is_during ? root_.root() + "/begun" : "/"};
    for (const auto& [key, value] : values.items()) nvml_.set(key, text_of(value), where);
  }
  const Json files = fault.value("files", Json::object());
  for (const auto& [name, content] : files.items()) {
    const std::string text =
        content == "ACS on" ? config_with_acs(true) : expanded(text_of(content));
    if (content.is_null()) {
      fs::remove(root_.root() + "/" + expanded(name));
    } else {
      (is_during ? during_ : root_).write(expanded(name), text);
    }
  }
  description_["rates"].update(fault.value("rates", Json::object()));
}

std::string Machine::expanded(std::string text) const {
  for (std::size_t at = 0; (at = text.find('{')) != std::string::npos;) {
    const std::string name = text.substr(at + 1, text.find('}') - at - 1);
    text.replace(at, name.size() + 2, places_.at(name));
  }
  return text;
}

Variables Machine::variables() const {
  std::vector<std::string> rates;
  for (const auto& [name, rate] : description_.at("rates").items())
    rates.push_back(name + "=" + rate.dump());
  const Json& gpu = description_.at("nvml").at("*");
  Variables all = nvml_.variables();
  all.insert({{"ASSAY_SYSTEM_ROOT", root_.root()},
              {"MACHINE_DURING", during_.root()},
              {"MACHINE_GPU", description_.value("cuda_name", text_of(gpu.at("name")))},
              {"MACHINE_C2C", text_of(gpu.value("c2c", Json(0)))},
              {"MACHINE_BUS_IDS", join(own_gpus_, ",")},
              {"MACHINE_RATES", join(rates, ",")}});
  return all;
}

}  // namespace assay::test
