// The standard containers, with destructors and handlers on every path: code that is rich in landing pads.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

void audit(int);

struct Hold {
  int *count;
  ~Hold() {
    if (count[0] && --count[0] == 0) count[1] = 0;
  }
};

void audit_twice(int *count) {
  { Hold hold{count}; audit(1); }
  { Hold hold{count}; audit(2); }
}

struct Account {
  std::string owner;
  long balance = 0;
  std::deque<std::pair<std::string, long>> history;
  std::shared_ptr<Account> guarantor;
};

struct Overdrawn : std::runtime_error {
  explicit Overdrawn(const Account &account) : runtime_error(account.owner + " is overdrawn") {}
};

using Field = std::variant<long, std::string, std::vector<long>>;

class Ledger {
  std::map<std::string, std::shared_ptr<Account>> accounts;
  std::unordered_map<std::string, std::function<void(Account &, long)>> commands;

public:
  Ledger();
  std::shared_ptr<Account> open(const std::string &owner);
  void transfer(const std::string &from, const std::string &to, long amount);
  std::optional<long> run(const std::string &line);
  std::vector<std::string> richest(std::size_t count) const;
};

Ledger::Ledger() {
  commands["pay"] = [](Account &account, long amount) { account.balance += amount; };
  commands["draw"] = [](Account &account, long amount) {
    if (amount > account.balance) throw Overdrawn(account);
    account.balance -= amount;
    account.history.emplace_front("draw " + std::to_string(amount), amount);
  };
}

std::shared_ptr<Account> Ledger::open(const std::string &owner) {
  auto &slot = accounts[owner];
  if (!slot) slot = std::make_shared<Account>(Account{owner});
  return slot;
}

void Ledger::transfer(const std::string &from, const std::string &to, long amount) {
  auto source = open(from), target = open(to);
  try {
    commands.at("draw")(*source, amount);
  } catch (const Overdrawn &) {
    if (!source->guarantor) throw;
    transfer(source->guarantor->owner, to, amount);
    return;
  }
  target->history.emplace_back(from, amount);
  commands.at("pay")(*target, amount);
}

std::optional<long> Ledger::run(const std::string &line) {
  static const std::regex form(R"((\w+) (\w+) (-?\d+))");
  std::smatch words;
  if (!std::regex_match(line, words, form)) return std::nullopt;
  try {
    auto account = open(words[2]);
    commands.at(words[1])(*account, std::stol(words[3]));
    return account->balance;
  } catch (const std::out_of_range &) {
    audit(3);
  } catch (const std::invalid_argument &) {
    audit(4);
  }
  return std::nullopt;
}

std::vector<std::string> Ledger::richest(std::size_t count) const {
  std::vector<Account> all;
  for (const auto &[owner, account] : accounts) all.push_back(*account);
  std::stable_sort(all.begin(), all.end(), [](auto &a, auto &b) { return a.balance > b.balance; });
  std::vector<std::string> names;
  for (const auto &account : all)
    if (names.size() < count) names.push_back(account.owner);
  return names;
}

std::string show(std::vector<Field> fields) {
  std::sort(fields.begin(), fields.end());
  std::ostringstream out;
  for (const auto &field : fields) {
    if (auto *number = std::get_if<long>(&field)) out << *number;
    else if (auto *text = std::get_if<std::string>(&field)) out << '"' + *text + '"';
    else out << std::get<2>(field).at(0);
  }
  return out.str();
}
