import { testFaults } from "./faults.ts";

testFaults("workerd");
