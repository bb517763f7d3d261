// Prints Hexagon's instruction maps for predication, in the format of dump.cpp.
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

// TableGen writes these into a header that is not installed. Each gives -1 for no entry.
namespace llvm::Hexagon {
enum PredSense { PredSense_false, PredSense_true };
int getPredOpcode(uint16_t Opcode, PredSense Sense);
int getTruePredOpcode(uint16_t Opcode);
int getFalsePredOpcode(uint16_t Opcode);
int getPredNewOpcode(uint16_t Opcode);
} // namespace llvm::Hexagon

int main() {
  using namespace Hexagon;
  LLVMInitializeHexagonTargetInfo();
  LLVMInitializeHexagonTargetMC();
  std::string Error;
  Triple TT("hexagon");
  std::unique_ptr<MCInstrInfo> Info(TargetRegistry::lookupTarget("", TT, Error)->createMCInstrInfo());
  auto Tabulate = [&](auto Map) {
    json::Object Pairs;
    for (unsigned Opcode = 0; Opcode < Info->getNumOpcodes(); ++Opcode)
      if (int Other = Map(Opcode); Other >= 0 && Other != UINT16_MAX)
        Pairs[Info->getName(Opcode)] = Info->getName(Other);
    return Pairs;
  };
  outs() << "Hexagon.maps "
         << json::Object{
                {"if_true", Tabulate([](int Op) { return getPredOpcode(Op, PredSense_true); })},
                {"if_false", Tabulate([](int Op) { return getPredOpcode(Op, PredSense_false); })},
                {"inverted", Tabulate([](int Op) {
                   return std::max(getTruePredOpcode(Op), getFalsePredOpcode(Op));
                 })},
                {"dot_new", Tabulate(getPredNewOpcode)}}
         << '\n';
}
