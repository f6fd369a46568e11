#include "HostCode.h"

#include "tile/Runtime/HostCalls.h"
#include "tile/Runtime/MathTable.h"

#include <cstring>
#include <map>

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

namespace tile {
namespace {

const void *resolve(const std::string &name) {
  static const std::map<std::string, const void *> own([] {
    std::map<std::string, const void *> symbols = {
        {"tile_fail_assertion", reinterpret_cast<const void *>(&host::failAssertion)},
        {"tile_report_access", reinterpret_cast<const void *>(&host::reportAccess)},
        {"tile_sim_access", reinterpret_cast<const void *>(&host::simAccess)},
        {"tile_sim_barrier", reinterpret_cast<const void *>(&host::simBarrier)},
        {"tile_sim_copy", reinterpret_cast<const void *>(&host::simCopy)},
        {"tile_sim_copy_box", reinterpret_cast<const void *>(&host::simCopyBox)},
        {"tile_sim_load_matrix", reinterpret_cast<const void *>(&host::simLoadMatrix)},
        {"tile_sim_mbarrier", reinterpret_cast<const void *>(&host::simMbarrier)},
        {"tile_sim_mma", reinterpret_cast<const void *>(&host::simMma)},
        {"tile_sim_wgmma", reinterpret_cast<const void *>(&host::simWgmma)},
        {"tile_sim_shuffle", reinterpret_cast<const void *>(&host::simShuffle)}};
    for (const MathFunction &function : getMathTable())
      symbols[function.getHostSymbol()] = function.hostFunction;
    return symbols;
  }());
  static void *const vectorMath = dlopen("libmvec.so.1", RTLD_NOW);
  const auto found = own.find(name);
  const void *address =
      found != own.end()
          ? found->second
          : dlsym(name.starts_with("_ZGV") ? vectorMath : RTLD_DEFAULT, name.c_str());
  if (!address)
    throw Error("the kernel calls '" + name + "', which this machine's C library lacks");
  return address;
}

class Loader {
public:
  explicit Loader(std::string_view object) : object(object) {
    const auto header = read<Elf64_Ehdr>(0);
    require(header.e_type == ET_REL && header.e_machine == EM_X86_64);
    for (size_t i = 0; i < header.e_shnum; ++i)
      sections.push_back(read<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr)));
  }

  std::shared_ptr<void> load(const std::string &entry) {
    map();
    std::byte *start = nullptr;
    for (size_t i = 0; i < symbols.size(); ++i) {
      const std::string_view names = contents(section(symbolTable.sh_link));
      require(symbols[i].st_name < names.size());
      const std::string_view rest = names.substr(symbols[i].st_name);
      const std::string name(rest.substr(0, rest.find('\0')));
      const bool isOutside = symbols[i].st_shndx == SHN_UNDEF && !name.empty();
      makeStub(i, isOutside ? resolve(name) : addressOf(i));
      start = name == entry && !isOutside ? addressOf(i) : start;
    }
    for (const Elf64_Shdr &table : sections)
      if (table.sh_type == SHT_RELA && section(table.sh_info).sh_flags & SHF_ALLOC)
        for (const Elf64_Rela &relocation : readAll<Elf64_Rela>(table))
          relocate(section(table.sh_info), relocation);
    require(start);
    if (mprotect(memory.get(), size, PROT_READ | PROT_EXEC) != 0)
      throw Error(std::string("cannot make the kernel's code executable: ") + std::strerror(errno));
    return {memory, start};
  }

private:
  /// Each symbol has a stub: a jump through the address that follows it, which also serves as its
  /// entry in the global offset table.
  static constexpr size_t stubBytes = 16, stubAddress = 8;

  static void require(bool holds) {
    if (!holds)
      throw Error("the kernel's CPU code is malformed");
  }

  std::string_view slice(uint64_t offset, uint64_t bytes) const {
    require(offset <= object.size() && bytes <= object.size() - offset);
    return object.substr(offset, bytes);
  }
  std::string_view contents(const Elf64_Shdr &one) const {
    return slice(one.sh_offset, one.sh_size);
  }
  const Elf64_Shdr &section(size_t index) const {
    require(index < sections.size());
    return sections[index];
  }

  template <typename T> T read(uint64_t offset) const {
    T value;
    slice(offset, sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
    return value;
  }
  template <typename T> std::vector<T> readAll(const Elf64_Shdr &table) const {
    std::vector<T> entries(contents(table).size() / sizeof(T));
    for (size_t i = 0; i < entries.size(); ++i)
      entries[i] = read<T>(table.sh_offset + i * sizeof(T));
    return entries;
  }

  /// Kernels have no data to write, so one mapping holds the stubs, the code and its constants.
  void map() {
    for (const Elf64_Shdr &one : sections)
      symbolTable = one.sh_type == SHT_SYMTAB ? one : symbolTable;
    symbols = readAll<Elf64_Sym>(symbolTable);
    size = symbols.size() * stubBytes;
    constexpr uint64_t alignment = 256;
    for (Elf64_Shdr &one : sections) {
      if (!(one.sh_flags & SHF_ALLOC))
        continue;
      require(one.sh_addralign <= alignment && one.sh_type != SHT_NOBITS);
      one.sh_addr = (size + alignment - 1) / alignment * alignment;
      size = one.sh_addr + contents(one).size();
    }
    void *mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      throw Error(std::string("cannot map the kernel's code: ") + std::strerror(errno));
    memory = {static_cast<std::byte *>(mapped),
              [bytes = size](void *done) { munmap(done, bytes); }};
    for (const Elf64_Shdr &one : sections)
      if (one.sh_flags & SHF_ALLOC)
        std::memcpy(memory.get() + one.sh_addr, contents(one).data(), one.sh_size);
  }

  std::byte *stubOf(size_t symbol) const { return memory.get() + symbol * stubBytes; }
  void makeStub(size_t symbol, const void *address) const {
    constexpr std::array<uint8_t, stubAddress> jump = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
    std::memcpy(stubOf(symbol), jump.data(), jump.size());
    std::memcpy(stubOf(symbol) + stubAddress, static_cast<const void *>(&address), sizeof address);
  }

  std::byte *addressOf(size_t symbol) const {
    const Elf64_Sym &one = symbols[symbol];
    if (one.st_shndx == SHN_UNDEF || one.st_shndx >= SHN_LORESERVE)
      return stubOf(symbol);
    require(one.st_value <= section(one.st_shndx).sh_size);
    return section(one.st_shndx).sh_flags & SHF_ALLOC
               ? memory.get() + section(one.st_shndx).sh_addr + one.st_value
               : nullptr;
  }

  void relocate(const Elf64_Shdr &target, const Elf64_Rela &relocation) const {
    const size_t symbol = ELF64_R_SYM(relocation.r_info), type = ELF64_R_TYPE(relocation.r_info);
    const bool isAbsolute = type == R_X86_64_64,
               isDirect = type == R_X86_64_PC32 || type == R_X86_64_PLT32;
    const size_t bytes = isAbsolute ? 8 : 4;
    require(symbol < symbols.size() && bytes <= target.sh_size &&
            relocation.r_offset <= target.sh_size - bytes);
    require(isAbsolute || isDirect || type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX ||
            type == R_X86_64_REX_GOTPCRELX);
    std::byte *place = memory.get() + target.sh_addr + relocation.r_offset;
    const uint64_t value =
        std::bit_cast<uint64_t>(isAbsolute || isDirect ? addressOf(symbol)
                                                       : stubOf(symbol) + stubAddress) +
        relocation.r_addend - (isAbsolute ? 0 : std::bit_cast<uint64_t>(place));
    std::memcpy(place, &value, bytes);
  }

  const std::string_view object;
  std::vector<Elf64_Shdr> sections;
  Elf64_Shdr symbolTable{};
  std::vector<Elf64_Sym> symbols;
  std::shared_ptr<std::byte> memory;
  size_t size = 0;
};

} // namespace

std::shared_ptr<void> loadHostCode(const CompiledKernel &kernel) {
  return Loader(kernel.binary).load(kernel.descriptor.entry);
}

} // namespace tile
